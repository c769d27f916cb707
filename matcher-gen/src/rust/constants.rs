//! A typed constant for each thing that a target declares.

use super::names::{Scope, quoted};
use crate::model::{InstDecl, Model, Param};
use crate::source::Name;
use matcher_runtime::ir::{Class, opcode};
use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

/// A constant's name, its numbers and its documentation. Only a set has more than one number.
type Row = (String, Vec<u64>, String);

/// The type of a module's constants.
enum Of {
    /// A tuple struct of the runtime: the path of its module, and its name.
    Struct(TokenStream, &'static str),
    Integer(TokenStream),
    Features,
}

pub(super) fn modules(model: &Model) -> Vec<TokenStream> {
    let ir = |name| Of::Struct(quote!(::matcher_runtime::ir), name);
    let insts = model.insts.iter().map(|inst| (&inst.name, signature(inst)));
    let generics = model.generics.iter().map(|own| (&own.name, quoted(&own.mir)));
    let opcodes = (opcode::COUNT as u64..).zip(insts.chain(generics));
    let opcodes =
        opcodes.map(|(number, (name, doc))| (name.to_string(), vec![number], doc)).collect();
    let features = model.features.iter().map(|own| {
        let implied = own.implies.members().map(|feature| feature.0.into());
        (own.name.to_uppercase(), implied.collect(), quoted(&own.name))
    });
    let classes = numbered(Class::FIRST, &model.classes, |class| &class.name);
    let banks = numbered(1, &model.banks, |bank| &bank.name);
    let registers = numbered(0, &model.registers, |reg| &reg.name);
    let subregs = numbered(1, &model.subregs, |subreg| &subreg.name);
    let intrinsics = numbered(0, &model.intrinsics, |intrinsic| &intrinsic.name);
    let flags = numbered(1, &model.symbol_flags, |flag| &flag.name);
    vec![
        module("opcode", "The target's opcodes, and the shared ones.", ir("Opcode"), opcodes),
        module("class", "The register classes.", ir("Class"), classes),
        module("bank", "The register banks.", ir("Bank"), banks),
        module("reg", "The physical registers.", ir("PhysReg"), registers),
        module("subreg", "The subregister indices.", Of::Integer(quote!(u8)), subregs),
        module(
            "feature",
            "The features, each with all that it implies.",
            Of::Features,
            features.collect(),
        ),
        module("intrinsic", "The intrinsics.", Of::Integer(quote!(u16)), intrinsics),
        module("symbol_flag", "The target flags of symbols.", Of::Integer(quote!(u16)), flags),
    ]
}

fn numbered<T>(first: u16, items: &[T], name: impl Fn(&T) -> &Name) -> Vec<Row> {
    let rows = (first.into()..).zip(items.iter().map(name));
    rows.map(|(number, name)| (name.to_uppercase(), vec![number], quoted(name))).collect()
}

/// `rd = ADDI rs, imm`
fn signature(inst: &InstDecl) -> String {
    let list = |params: &[Param]| params.iter().map(|p| &*p.name).collect::<Vec<_>>().join(", ");
    let equals = if inst.results.is_empty() { "" } else { " = " };
    quoted(format!("{}{equals}{} {}", list(&inst.results), inst.name, list(&inst.inputs)).trim())
}

fn module(name: &str, doc: &str, of: Of, rows: Vec<Row>) -> TokenStream {
    let (ty, import) = match &of {
        // The shared opcodes bring their type along.
        Of::Struct(path, "Opcode") => (quote!(Opcode), quote!(pub use #path::opcode::*;)),
        Of::Struct(path, name) => {
            let ty = format_ident!("{name}");
            (quote!(#ty), quote!(use #path::#ty;))
        }
        Of::Integer(ty) => (ty.clone(), quote!()),
        Of::Features => (
            quote!(Features),
            quote!(
                use ::matcher_runtime::Features;
            ),
        ),
    };
    let mut scope = Scope::default();
    scope.ident("Opcode");
    let constants = rows.iter().map(|(name, numbers, doc)| {
        let (name, doc) = (scope.ident(name), format!(" {doc}"));
        let numbers = numbers.iter().copied().map(Literal::u64_unsuffixed);
        let value = match of {
            Of::Struct(..) => quote!(#ty(#(#numbers)*)),
            Of::Integer(_) => quote!(#(#numbers)*),
            Of::Features => quote!(#ty::of(&[#(#numbers),*])),
        };
        quote!(#[doc = #doc] pub const #name: #ty = #value;)
    });
    let (name, doc) = (format_ident!("{name}"), format!(" {doc}"));
    quote! {
        #[doc = #doc]
        #[allow(dead_code, unused_imports, non_upper_case_globals)]
        pub mod #name { #import #(#constants)* }
    }
}
