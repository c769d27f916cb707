//! What a name stands for, in words.

use crate::index::{first_argument, is_case, starts_with};
use crate::meaning::Meaning;
use crate::workspace::{Target, Workspace};
use lsp_types::{Hover, HoverContents, HoverParams, MarkupContent, MarkupKind};
use matcher_check::semantics::written_semantics;
use matcher_gen::Model;
use matcher_gen::model::{Case, Sort, Var};
use matcher_gen::source::Span;
use matcher_gen::survey::Member;
use matcher_runtime::ir::{Role, Variadic, opcode};
use rustc_hash::FxHashSet;

/// The most members, cells or types that are listed.
const MAX_LISTED: usize = 12;
/// The most characters of one of them.
const MAX_SHOWN: usize = 1200;

pub fn hover(all: &Workspace, params: HoverParams) -> Option<Hover> {
    let (target, word) = all.words_at(&params.text_document_position_params).into_iter().next()?;
    let text = target.snippet(word);
    let made_here = |own: &&Member| {
        let name = first_argument(&own.term).filter(|_| own.name.is_some() && own.owner.is_none());
        starts_with(own.term.span, word)
            || name.is_some_and(|name| starts_with(name.span, word))
            || own.calls.iter().any(|&call| starts_with(call, word))
    };
    let here: Vec<_> = target.index().around(word).filter(made_here).collect();
    let lines = match target.meaning(word) {
        _ if !here.is_empty() => members(target, &here),
        Meaning::Rule(rules) => members(target, &rules),
        Meaning::Column(cells, _) => listed(cells.iter().map(|cell| format!("{text}: {cell}"))),
        Meaning::Local(..) => {
            let own = target.variables(word).filter(|(_, name, _)| ***name == *text);
            listed(own.filter_map(|(case, _, var)| inferred(target.model(), case, var)))
        }
        Meaning::Global(names) => {
            let declared = names.iter().flat_map(|name| target.index().declarations(name));
            let mut lines = members(target, &Vec::from_iter(declared));
            lines.extend(listed(names.iter().filter_map(|name| shared_opcode(name))));
            lines
        }
    };
    let code = Some(lines.join("\n")).filter(|code| !code.is_empty())?;
    // The fence must be longer than any in the rules' own text.
    let longest = code.split(|letter| letter != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    let value = format!("{fence}ron\n{code}\n{fence}");
    Some(Hover {
        contents: HoverContents::Markup(MarkupContent { kind: MarkupKind::Markdown, value }),
        range: Some(target.files[word.file as usize].range(word)),
    })
}

/// The first few that differ, and the number of the rest.
fn listed(all: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = FxHashSet::default();
    let mut distinct = all.filter(|text| seen.insert(text.clone()));
    let shortened = |text: String| match text.char_indices().nth(MAX_SHOWN) {
        Some((end, _)) => format!("{}..", &text[..end]),
        None => text,
    };
    let mut lines: Vec<_> = distinct.by_ref().take(MAX_LISTED).map(shortened).collect();
    lines.extend(the_rest(distinct.count()));
    lines
}

fn the_rest(count: usize) -> Option<String> {
    (count > 0).then(|| format!("// and {count} more"))
}

/// Members written out, under their author's comment. Each rule has the types of its variables.
fn members(target: &Target, members: &[&Member]) -> Vec<String> {
    let written = |member: &&Member| {
        let case = case_of(target, member).into_iter();
        let variables = case.flat_map(|case| case.vars.iter().map(move |var| (case, var)));
        let types = variables.filter_map(|(case, var)| inferred(target.model(), case, var));
        let types = Vec::from_iter(types).join(", ");
        let result = case_of(target, member)
            .and_then(|case| sort(target.model(), case, case.var(case.variants.first()?.var)));
        let result = result.map(|result| format!(" -> {result}")).unwrap_or_default();
        let term = member.term.to_string().replace(", {})", ")");
        if types.is_empty() && result.is_empty() {
            term
        } else {
            format!("{term}\n  // {}", (types + &result).trim_start())
        }
    };
    let place = members.first().map(|own| own.calls.last().copied().unwrap_or(own.term.span));
    let mut lines = place.map(|place| comment_above(target, place)).unwrap_or_default();
    lines.extend(listed(members.iter().take(MAX_LISTED).map(written)));
    lines.extend(the_rest(members.len().saturating_sub(MAX_LISTED)));
    lines
}

/// The expansion that a member became. That is known only if none of its rule's was refused.
fn case_of<'a>(target: &'a Target, member: &Member) -> Option<&'a Case> {
    let name = &member.name.as_ref().filter(|_| is_case(member))?.0;
    let is_sibling =
        |own: &&Member| is_case(own) && own.name.as_ref().is_some_and(|own| own.0 == *name);
    let siblings: Vec<_> = target.index().members.iter().filter(is_sibling).collect();
    let cases = Some(target.cases_of(&[member])).filter(|all| all.len() == siblings.len())?;
    Some(cases[siblings.iter().position(|&own| std::ptr::eq(own, member))?])
}

fn comment_above(target: &Target, place: Span) -> Vec<String> {
    let before = target.snippet(Span { start: 0, end: place.start, ..place });
    let lines = before.rsplit('\n').skip(1).map(str::trim);
    let comments = lines.take_while(|line| line.starts_with("//")).take(MAX_LISTED);
    let mut comments: Vec<_> = comments.map(str::to_owned).collect();
    comments.reverse();
    comments
}

fn inferred(model: &Model, case: &Case, var: &Var) -> Option<String> {
    Some(format!("{}: {}", var.name.as_ref()?, sort(model, case, var)?))
}

/// What a variable can be, as a pattern would say it.
fn sort(model: &Model, case: &Case, var: &Var) -> Option<String> {
    let class = |class: matcher_runtime::ir::Class| {
        Some(model.classes.get(class.index()?)?.name.to_string())
    };
    Some(match &var.sort {
        Sort::Reg { kinds: Some(kinds), .. } => {
            Vec::from_iter(model.kinds_in(*kinds).map(|(_, row)| model.kind_name(row))).join(" | ")
        }
        Sort::Reg { types, .. } if types.is_empty() => "any type".into(),
        Sort::Reg { types, .. } => {
            Vec::from_iter(types.iter().map(|ty| ty.to_string())).join(" | ")
        }
        Sort::Imm { range: (i64::MIN, i64::MAX), .. } => "imm".into(),
        Sort::Imm { range: (low, high), .. } => format!("{low}..={high}"),
        Sort::Wide(_) => "wide imm".into(),
        Sort::Float(_) => "float".into(),
        Sort::Operand(own) => role(*own),
        Sort::Param(kind) => kind.class.and_then(class).unwrap_or_else(|| "operand".into()),
        Sort::Temp(own) => class(*own)?,
        Sort::GenericTemp { ty: Some(ty), .. } => ty.to_string(),
        Sort::GenericTemp { like, .. } => format!("like {}", case.var(*like).name.as_ref()?),
        _ => return None,
    })
}

fn role(role: Role) -> String {
    role.type_index()
        .map_or_else(|| format!("{role:?}").to_lowercase(), |index| format!("T{index}"))
}

/// The operands and the semantics of an opcode that every target has.
fn shared_opcode(name: &str) -> Option<String> {
    let shape = opcode::SHARED.iter().find(|shared| shared.name == name)?.shape;
    let semantics = written_semantics(name);
    let mut names = semantics.into_iter().flat_map(|(names, _)| names);
    let mut list = |roles: &[Role], repeats: bool| {
        let named = roles.iter().map(|&own| match names.next() {
            Some(name) => format!("{name}: {}", role(own)),
            None => role(own),
        });
        Vec::from_iter(named.chain(repeats.then(|| "..".into()))).join(", ")
    };
    let results = list(shape.defs, shape.variadic == Variadic::Defs);
    let inputs = list(shape.inputs, !matches!(shape.variadic, Variadic::No | Variadic::Defs));
    let meaning = semantics.map(|(_, sem)| format!("\nsem: {sem}")).unwrap_or_default();
    Some(format!("{name}({inputs}) -> ({results}){meaning}"))
}
