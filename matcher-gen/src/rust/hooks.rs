//! The typed trait of a target's hooks, and its adapter to the interpreter.

use super::names::{Scope, quoted};
use crate::model::{HookDecl, Model, OperandKind, Param};
use matcher_runtime::table::HookKind;
use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

/// How an operand crosses into or out of a hook.
#[derive(Clone, Copy)]
enum Passed {
    Reg,
    Imm,
    Inst,
    Any,
}

impl Passed {
    fn argument(sort: &str) -> Passed {
        match sort {
            "reg" => Passed::Reg,
            "imm" => Passed::Imm,
            "inst" => Passed::Inst,
            _ => Passed::Any,
        }
    }

    fn result(Param { kind, .. }: &Param) -> Passed {
        if kind.only_imm().is_some() {
            Passed::Imm
        } else if *kind == (OperandKind { class: kind.class, ..OperandKind::default() }) {
            Passed::Reg
        } else {
            Passed::Any
        }
    }

    fn ty(self) -> TokenStream {
        match self {
            Passed::Reg => quote!(Reg),
            Passed::Imm => quote!(i128),
            Passed::Inst => quote!(Inst),
            Passed::Any => quote!(Operand),
        }
    }

    fn unpack(self, operand: TokenStream) -> TokenStream {
        match self {
            Passed::Reg => quote!(#operand.as_reg()?),
            Passed::Imm => quote!(function.number(#operand)?),
            Passed::Inst => quote!(Inst(function.number(#operand)? as u32)),
            Passed::Any => operand,
        }
    }

    fn pack(self, value: &Ident) -> TokenStream {
        match self {
            Passed::Reg => quote!(Operand::reg(#value)),
            Passed::Imm => quote!(function.imm(#value)),
            Passed::Inst | Passed::Any => quote!(#value),
        }
    }
}

/// A hook's method in the trait, and the body of the adapter's arm that calls it.
fn method_and_call(hook: &HookDecl, name: &Ident) -> (TokenStream, TokenStream) {
    let mut scope = Scope::default();
    scope.ident("function");
    let (mut params, mut unpack, mut args) = (Vec::new(), Vec::new(), Vec::new());
    for (index, (param, sort)) in hook.args.iter().enumerate() {
        let (passed, param) = (Passed::argument(sort), scope.ident(param));
        let (arg, at) = (format_ident!("arg{index}"), Literal::usize_unsuffixed(index));
        let (ty, value) = (passed.ty(), passed.unpack(quote!(args[#at])));
        params.push(quote!(#param: #ty));
        unpack.push(quote!(let #arg = #value;));
        args.push(arg);
    }
    let results: Vec<_> = hook.results.iter().map(Passed::result).collect();
    let values: Vec<_> = (0..results.len()).map(|index| format_ident!("result{index}")).collect();
    let packed = results.iter().zip(&values).map(|(passed, value)| passed.pack(value));
    let types = tuple(results.iter().map(|passed| passed.ty()).collect());
    let bound = tuple(values.iter().map(|value| quote!(#value)).collect());
    let (role, signature, call) = match hook.kind {
        HookKind::Predicate => (
            "says whether a rule applies".to_owned(),
            quote!(function: &Function, #(#params),*),
            quote!(#(#unpack)* Some(self.0.#name(function, #(#args),*))),
        ),
        HookKind::Pattern => {
            let names: Vec<_> = hook.results.iter().map(|result| &*result.name).collect();
            let at = (0..results.len()).map(Literal::usize_unsuffixed);
            (
                format!(
                    "matches a register and gives {}",
                    quoted(&format!("({})", names.join(", ")))
                ),
                quote!(function: &mut Function, subject: Reg),
                quote! {
                    let #bound = self.0.#name(function, subject.as_reg()?)?;
                    #(results[#at] = #packed;)*
                    Some(())
                },
            )
        }
        HookKind::Renderer => (
            "computes an operand of an output".to_owned(),
            quote!(function: &mut Function, #(#params),*),
            quote!(#(#unpack)* let #bound = self.0.#name(function, #(#args),*); Some(#(#packed)*)),
        ),
        HookKind::Inserter | HookKind::Fixup => (
            "rewrites an instruction once the whole function is selected".to_owned(),
            quote!(function: &mut Function, inst: Inst),
            quote!(self.0.#name(function, inst)),
        ),
    };
    let returns = match hook.kind {
        HookKind::Predicate => quote!(-> bool),
        HookKind::Pattern => quote!(-> Option<#types>),
        HookKind::Renderer => quote!(-> #types),
        HookKind::Inserter | HookKind::Fixup => quote!(),
    };
    let doc = format!(" {} {role}.", quoted(&hook.name));
    (quote!(#[doc = #doc] fn #name(&mut self, #signature) #returns;), call)
}

fn tuple(items: Vec<TokenStream>) -> TokenStream {
    if let [only] = &items[..] { only.clone() } else { quote!((#(#items),*)) }
}

/// `AddrMode` as a method is `addr_mode`.
fn snake_case(name: &str) -> String {
    let before = [' '].into_iter().chain(name.chars());
    let letters = before.zip(name.chars()).flat_map(|(before, letter)| {
        let gap = (before.is_lowercase() && letter.is_uppercase()).then_some('_');
        gap.into_iter().chain([letter.to_ascii_lowercase()])
    });
    letters.collect()
}

pub(super) fn items(model: &Model) -> Option<TokenStream> {
    let mut scope = Scope::default();
    let (mut methods, mut arms) = (Vec::new(), Vec::new());
    for (number, hook) in model.hooks.iter().enumerate() {
        let (method, call) = method_and_call(hook, &scope.ident(&snake_case(&hook.name)));
        let number = Literal::usize_unsuffixed(number);
        methods.push(method);
        arms.push((hook.kind, quote!(#number => { #call })));
    }
    let arms_of = |kinds: &[HookKind]| -> TokenStream {
        arms.iter().filter(|(kind, _)| kinds.contains(kind)).map(|(_, arm)| arm.clone()).collect()
    };
    let [predicates, patterns, renderers] =
        [HookKind::Predicate, HookKind::Pattern, HookKind::Renderer].map(|kind| arms_of(&[kind]));
    let finishers = arms_of(&[HookKind::Inserter, HookKind::Fixup]);
    let module = quote! {
        pub use hooks::{Adapter, Hooks};

        #[allow(unused, non_snake_case, clippy::all)]
        mod hooks {
            use ::matcher_runtime::ir::{Function, Inst, Operand, Reg};

            /// The hooks that the rules call.
            pub trait Hooks { #(#methods)* }

            /// Wraps [`Hooks`] for `Context::with_hooks`.
            #[derive(Clone, Debug, Default)]
            pub struct Adapter<H>(pub H);

            impl<H: Hooks> ::matcher_runtime::Hooks for Adapter<H> {
                fn predicate(&mut self, hook: u16, function: &Function, args: &[Operand]) -> bool {
                    let mut call = || match hook { #predicates _ => None };
                    call().unwrap_or(false)
                }

                fn pattern(
                    &mut self,
                    hook: u16,
                    function: &mut Function,
                    subject: Operand,
                    results: &mut [Operand],
                ) -> bool {
                    let mut call = || match hook { #patterns _ => None };
                    call() == Some(())
                }

                fn render(&mut self, hook: u16, function: &mut Function, args: &[Operand]) -> Operand {
                    let mut call = || match hook { #renderers _ => None };
                    call().unwrap_or(Operand::NO_REG)
                }

                fn finish(&mut self, hook: u16, function: &mut Function, inst: Inst) {
                    match hook { #finishers _ => {} }
                }
            }
        }
    };
    (!model.hooks.is_empty()).then(|| quote!(#[allow(unused_imports)] #module))
}
