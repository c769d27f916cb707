//! Parses an expression with syn and turns its tree into ours at once.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use std::ops::Range;
use std::sync::Arc;
use syn::spanned::Spanned;
use syn::{BinOp, Expr, Lit, Pat, RangeLimits, Stmt, UnOp};

use crate::source::{Name, Span};

/// The length of the longest expression string.
const MAX_BYTES: usize = 64 << 10;
/// syn recurses without a limit, so the tokens that lead to any point are weighed first: those
/// that open a level count `LEVEL`, and the others 1.
const MAX_WEIGHT: usize = 768;
const LEVEL: usize = 16;

/// Rust's keywords that begin or continue an expression of a kind that the language lacks.
const FOREIGN_KEYWORDS: [&str; 31] = [
    "as", "async", "await", "become", "box", "break", "const", "continue", "dyn", "enum", "extern",
    "fn", "for", "impl", "loop", "macro", "mod", "move", "mut", "pub", "ref", "return", "static",
    "struct", "trait", "try", "type", "unsafe", "use", "while", "yield",
];

/// Binary operators and the built-in functions that they stand for.
pub const OPERATORS: [&str; 18] = [
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">=", "&&",
    "||",
];

#[derive(Debug)]
pub struct Ast {
    /// Bytes of the enclosing string, or of the file outside any string.
    pub at: Range<usize>,
    pub kind: Kind,
}

#[derive(Debug)]
pub enum Kind {
    Literal(i128),
    /// A value with its width: `true`, `1u8`.
    Sized(u128, u32),
    Name(Name),
    /// A function or an operator; `-` and `!` take one argument.
    Call(Name, Vec<Ast>),
    /// Statements, each bound to a name or to `_`, and the result if there is one.
    Block(Vec<(Name, Ast)>, Option<Box<Ast>>),
    If(Box<[Ast; 3]>),
    Match(Box<Ast>, Vec<(Vec<Pattern>, Ast)>),
    /// The bounds, and whether the upper one is included.
    Range(Box<[Ast; 2]>, bool),
    Closure(Name, Box<Ast>),
    /// A string within a RON term, with its length.
    Quoted(Span, usize, Arc<Ast>),
}

/// One alternative of a `match` arm: a value, a range, or `_` as `None`.
pub type Pattern = Option<Ast>;

pub struct SyntaxError(pub Range<usize>, pub String);

type Parsed<T> = Result<T, SyntaxError>;

pub fn parse(text: &str) -> Parsed<Ast> {
    if text.len() > MAX_BYTES {
        let message = format!("the expression is longer than the limit of {MAX_BYTES} bytes");
        return Err(SyntaxError(0..text.len(), message));
    }
    let tokens: TokenStream = text.parse().map_err(|error: proc_macro2::LexError| {
        SyntaxError(error.span().byte_range(), "unbalanced bracket or stray character".into())
    })?;
    weigh(tokens.clone(), 0)?;
    let statements =
        syn::parse::Parser::parse2(syn::Block::parse_within, tokens).map_err(|error| {
            let at = error.span().byte_range();
            SyntaxError(if at.is_empty() { text.len()..text.len() } else { at }, error.to_string())
        })?;
    block(&statements, 0..text.len())
}

/// Refuses, before syn sees them, tokens that nest too deeply or that only other Rust can use.
fn weigh(tokens: TokenStream, outer: usize) -> Parsed<()> {
    let (mut weight, mut after_operand, mut operator) = (outer, false, String::new());
    let mut tokens = tokens.into_iter().peekable();
    while let Some(token) = tokens.next() {
        let refuse = |message: String| Err(SyntaxError(token.span().byte_range(), message));
        weight += 1;
        if weight > MAX_WEIGHT {
            return refuse("the expression nests too deeply; name its parts with `let`".into());
        }
        let word =
            if let TokenTree::Ident(name) = &token { name.to_string() } else { String::new() };
        match &token {
            TokenTree::Group(group) => weigh(group.stream(), weight + LEVEL)?,
            TokenTree::Ident(_) if word == "if" || word == "match" => weight += LEVEL,
            TokenTree::Ident(name) if FOREIGN_KEYWORDS.contains(&&*word) => {
                let advice = if name == "as" { "; use `trunc`, `sext` or `zext`" } else { "" };
                return refuse(format!("`{name}` is not part of the expression language{advice}"));
            }
            TokenTree::Punct(punct) => {
                operator.push(punct.as_char());
                if let (Spacing::Joint, Some(TokenTree::Punct(next))) =
                    (punct.spacing(), tokens.peek())
                {
                    let longer = format!("{operator}{}", next.as_char());
                    if OPERATORS.contains(&&*longer) || ["=>", "..", "..="].contains(&&*longer) {
                        continue;
                    }
                }
                match &*std::mem::take(&mut operator) {
                    ";" | "=>" => weight = outer,
                    "," => {}
                    binary if after_operand && OPERATORS.contains(&binary) => {}
                    "-" | "!" => weight += LEVEL / 4,
                    "|" | "=" | ".." | "..=" => weight += LEVEL,
                    other => return refuse(format!("unexpected `{other}`")),
                }
            }
            _ => {}
        }
        after_operand = match &token {
            TokenTree::Ident(_) => !["if", "match", "else", "let"].contains(&&*word),
            other => !matches!(other, TokenTree::Punct(_)),
        };
    }
    Ok(())
}

fn refuse<T>(node: &impl Spanned, message: &str) -> Parsed<T> {
    Err(SyntaxError(node.span().byte_range(), message.to_owned()))
}

fn block(statements: &[Stmt], at: Range<usize>) -> Parsed<Ast> {
    let (mut bindings, mut result) = (Vec::new(), None);
    for statement in statements {
        bindings.extend(result.take().map(|ast| ("_".into(), ast)));
        match statement {
            Stmt::Local(syn::Local { pat, init: Some(init), .. }) if init.diverge.is_none() => {
                bindings.push((binder(pat)?, convert(&init.expr)?));
            }
            Stmt::Expr(expr, Some(_)) => bindings.push(("_".into(), convert(expr)?)),
            Stmt::Expr(expr, None) => result = Some(convert(expr)?),
            _ => return refuse(statement, "expected `let name = value;` or an expression"),
        }
    }
    Ok(match result {
        Some(ast) if bindings.is_empty() => ast,
        _ => Ast { at, kind: Kind::Block(bindings, result.map(Box::new)) },
    })
}

fn braced(braces: &syn::Block) -> Parsed<Ast> {
    block(&braces.stmts, braces.brace_token.span.join().byte_range())
}

fn binder(pattern: &Pat) -> Parsed<Name> {
    match pattern {
        Pat::Ident(name) => Ok(name.ident.to_string().into()),
        Pat::Wild(_) => Ok("_".into()),
        _ => refuse(pattern, "expected a name"),
    }
}

fn name(ident: &syn::Ident) -> Ast {
    Ast { at: ident.span().byte_range(), kind: Kind::Name(ident.to_string().into()) }
}

fn literal(literal: &Lit) -> Parsed<Ast> {
    let kind = match literal {
        Lit::Bool(value) => Kind::Sized(value.value.into(), 1),
        Lit::Int(number) => {
            let digits = number.base10_digits();
            let Ok(magnitude) = digits.trim_start_matches('-').parse::<u128>() else {
                return refuse(literal, "the number does not fit 128 bits");
            };
            let value = if digits.starts_with('-') { magnitude.wrapping_neg() } else { magnitude };
            let width = number.suffix().strip_prefix(['i', 'u']).and_then(|bits| bits.parse().ok());
            match (number.suffix(), width) {
                ("", _) if magnitude >> 127 == 0 => Kind::Literal(value as i128),
                ("", _) => Kind::Sized(value, 128),
                (_, Some(width @ 1..=128)) if magnitude >> (width - 1) <= 1 => {
                    Kind::Sized(value, width)
                }
                _ => {
                    return refuse(
                        literal,
                        "a suffix is `u` or `i` and a width that holds the number",
                    );
                }
            }
        }
        _ => return refuse(literal, "expected an integer; a float is written as its bits"),
    };
    Ok(Ast { at: literal.span().byte_range(), kind })
}

fn range(range: &syn::ExprRange) -> Parsed<Ast> {
    let (Some(start), Some(end)) = (&range.start, &range.end) else {
        return refuse(range, "a range needs both its ends");
    };
    let bounds = [convert(start)?, convert(end)?];
    let at = bounds[0].at.start..bounds[1].at.end;
    Ok(Ast { at, kind: Kind::Range(bounds.into(), matches!(range.limits, RangeLimits::Closed(_))) })
}

fn patterns(pattern: &Pat) -> Parsed<Vec<Pattern>> {
    Ok(vec![match pattern {
        Pat::Or(any) => {
            let cases: Parsed<Vec<_>> = any.cases.iter().map(patterns).collect();
            return Ok(cases?.into_iter().flatten().collect());
        }
        Pat::Wild(_) => None,
        Pat::Lit(value) => Some(literal(&value.lit)?),
        Pat::Ident(constant) => Some(name(&constant.ident)),
        Pat::Range(bounds) => Some(range(bounds)?),
        _ => return refuse(pattern, "a pattern is a number, a constant, a range or `_`"),
    }])
}

fn operation(operator: &impl quote::ToTokens, at: Range<usize>, operands: Vec<Ast>) -> Ast {
    Ast { at, kind: Kind::Call(operator.to_token_stream().to_string().into(), operands) }
}

fn binary(left: &Expr, operator: &BinOp, right: &Expr) -> Parsed<Ast> {
    let operands = vec![convert(left)?, convert(right)?];
    Ok(operation(operator, operands[0].at.start..operands[1].at.end, operands))
}

fn convert(expr: &Expr) -> Parsed<Ast> {
    match expr {
        Expr::Binary(both) => binary(&both.left, &both.op, &both.right),
        _ => convert_operand(expr),
    }
}

/// Apart from `convert`, so that a long chain of operators recurses through small frames.
fn convert_operand(expr: &Expr) -> Parsed<Ast> {
    let kind = match expr {
        Expr::Lit(value) => return literal(&value.lit),
        Expr::Block(inner) => return braced(&inner.block),
        Expr::Range(bounds) => return range(bounds),
        Expr::Path(path) if path.path.segments.len() == 1 => {
            return Ok(name(&path.path.segments[0].ident));
        }
        Expr::Paren(inner) => {
            return Ok(Ast {
                at: inner.paren_token.span.join().byte_range(),
                ..convert(&inner.expr)?
            });
        }
        Expr::Unary(unary) if matches!(unary.op, UnOp::Neg(_) | UnOp::Not(_)) => {
            let operand = convert(&unary.expr)?;
            let at = unary.op.span().byte_range().start..operand.at.end;
            return Ok(operation(&unary.op, at, vec![operand]));
        }
        Expr::Call(call) => {
            let Ast { at, kind: Kind::Name(function) } = convert(&call.func)? else {
                return refuse(&call.func, "expected a function's name");
            };
            let at = at.start..call.paren_token.span.close().byte_range().end;
            let arguments = call.args.iter().map(convert).collect::<Parsed<_>>()?;
            return Ok(Ast { at, kind: Kind::Call(function, arguments) });
        }
        Expr::If(choice) => {
            let (condition, then) = (convert(&choice.cond)?, braced(&choice.then_branch)?);
            let otherwise = match &choice.else_branch {
                Some((_, otherwise)) => convert(otherwise)?,
                None => block(&[], then.at.clone())?,
            };
            Kind::If([condition, then, otherwise].into())
        }
        Expr::Match(choice) => {
            let arms = choice.arms.iter().map(|arm| Ok((patterns(&arm.pat)?, convert(&arm.body)?)));
            Kind::Match(convert(&choice.expr)?.into(), arms.collect::<Parsed<_>>()?)
        }
        Expr::Closure(closure) if closure.inputs.len() == 1 => {
            Kind::Closure(binder(&closure.inputs[0])?, convert(&closure.body)?.into())
        }
        _ => return refuse(expr, "this is not part of the expression language"),
    };
    Ok(Ast { at: extent(expr), kind })
}

/// Where an expression is written. syn would find that by printing all of it.
fn extent(expr: &Expr) -> Range<usize> {
    let end = |braces: &syn::token::Brace| braces.span.close().byte_range().end;
    match expr {
        Expr::If(choice) => {
            let last = choice.else_branch.as_ref().map(|(_, otherwise)| extent(otherwise).end);
            let start = choice.if_token.span.byte_range().start;
            start..last.unwrap_or_else(|| end(&choice.then_branch.brace_token))
        }
        Expr::Match(choice) => choice.match_token.span.byte_range().start..end(&choice.brace_token),
        Expr::Block(inner) => inner.block.brace_token.span.join().byte_range(),
        _ => expr.span().byte_range(),
    }
}

/// What the offsets in a syntax tree count from.
#[derive(Clone, Copy)]
pub enum Origin {
    File(u32),
    /// A string and the length of its value.
    Text(Span, usize),
    /// The prelude, whose faults are the caller's.
    Caller(Span),
}

impl Origin {
    pub fn span(self, at: &Range<usize>) -> Span {
        let (start, end) = (at.start as u32, at.end as u32);
        match self {
            Self::File(file) => Span { file, start, end },
            Self::Text(span, length) if span.start as usize + length + 2 == span.end as usize => {
                Span { file: span.file, start: span.start + 1 + start, end: span.start + 1 + end }
            }
            // Escapes have moved the offsets.
            Self::Text(span, _) | Self::Caller(span) => span,
        }
    }
}
