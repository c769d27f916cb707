//! `gisel import`.

mod lender;

use crate::claims::{Use, claim};
use crate::failure::{Failure, warn};
use crate::output;
use matcher_gen::expr::Library;
use matcher_gen::source::{self, Diagnostic, Sources};
use matcher_runtime::ir::{Effects, Role, opcode};
use rayon::prelude::*;
use std::path::PathBuf;
use tablegen_import::{
    self as import, Files, Folder, OWN_FILE, Options, Remark, Set, Shape, Source,
};

const EXAMPLES: &str = "\
Example, in the folder llvm of LLVM 22's source:
  gisel import lib/Target/Mips/Mips.td -I include -I lib/Target -o mips";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The target's main file
    #[arg(value_name = "FILE.td")]
    file: PathBuf,
    /// A folder to look for included files in
    #[arg(short = 'I', value_name = "DIR")]
    includes: Vec<PathBuf>,
    /// The folder to write; an edited file in it is never replaced
    #[arg(short = 'o', long = "output", value_name = "FOLDER")]
    folder: PathBuf,
    /// The hardware mode that decides the widths of classes and pointers [default: the bundled target's, or the widest]
    #[arg(long, value_name = "NAME")]
    mode: Option<String>,
    /// Write instruction words highest byte first
    #[arg(long)]
    big_endian: bool,
    /// Import only the declarations
    #[arg(long)]
    no_patterns: bool,
    /// The llvm-tblgen of LLVM 22 [default: llvm-tblgen-22, or else llvm-tblgen, from the path]
    #[arg(long, value_name = "PROGRAM")]
    tblgen: Option<PathBuf>,
    /// Write counts here, as JSON
    #[arg(long, value_name = "FILE")]
    stats: Option<PathBuf>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    claim(&args.file, Use::Read)?;
    let folder = Folder(args.folder);
    claim(&folder.0.join(OWN_FILE), Use::Read)?;
    let defined = defined_names(&folder)?;
    let program = args.tblgen.unwrap_or_else(usual_tblgen);
    let source =
        Source { program, file: args.file, includes: args.includes, patterns: !args.no_patterns };
    let dump = source.read().map_err(Failure::input)?;
    let (lender, shapes) = (lender::find(&dump)?, shapes().collect());
    let (library, keywords) = (Library::default(), matcher_gen::survey::built_in_words());
    let words = keywords.map(String::from).chain(library.functions().map(String::from)).collect();
    let options =
        Options { mode: args.mode, big_endian: args.big_endian, shapes, words, lender, defined };
    let mut import = import::import(&dump, &options, &mut judge).map_err(Failure::input)?;
    let mut rules = Vec::from_iter(import.files.iter_mut().filter(|own| own.0.ends_with(".ron")));
    rules.par_iter_mut().try_for_each(|(path, text)| lay_out(path, text))?;
    for name in import.files.keys() {
        claim(&folder.0.join(name), Use::Read)?;
    }
    for name in folder.write(&import.files).map_err(Failure::input)? {
        let note =
            if import.files.contains_key(&name) { "" } else { "; the import no longer has it" };
        warn(format!(
            "{} has been edited, and is left as it is{note}",
            folder.0.join(name).display()
        ));
    }
    if let Some(path) = &args.stats {
        let counts: serde_json::Value =
            import.counts.iter().map(|(key, count)| (*key, *count)).collect();
        output::write(Some(path), &[format!("{counts:#}\n")])?;
    }
    output::write(
        None,
        &[import.summary, format!("the rest is in {}\n", folder.0.join("report.md").display())],
    )
}

fn lay_out(path: &str, text: &mut String) -> Result<(), Failure> {
    let mut sources = Sources::default();
    let file = sources.add(path.into(), std::mem::take(text));
    *text = rule_editor::format(&sources, file)
        .map_err(|fault| Failure::rendered(fault.render(&sources, true)))?;
    Ok(())
}

fn usual_tblgen() -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let is_installed =
        |name: &&str| std::env::split_paths(&path).any(|folder| folder.join(name).is_file());
    let names = ["llvm-tblgen-22", "llvm-tblgen"];
    names.into_iter().find(is_installed).unwrap_or(names[0]).into()
}

/// The names that the user's own file declares, if it exists.
fn defined_names(folder: &Folder) -> Result<Option<Set<String>>, Failure> {
    let Some(bytes) = folder.read(OWN_FILE).map_err(Failure::input)? else { return Ok(None) };
    let mut sources = Sources::default();
    let file = sources
        .add(folder.0.join(OWN_FILE).display().to_string(), String::from_utf8_lossy(&bytes).into());
    let terms = source::read(&sources, file)
        .map_err(|fault| Failure::rendered(fault.render(&sources, true)))?;
    Ok(Some(terms.iter().filter_map(lender::declared_name).map(|own| own.1.into()).collect()))
}

fn shapes() -> impl Iterator<Item = (String, Shape)> {
    opcode::SHARED.iter().map(|shared| {
        let operands = shared.shape.defs.iter().chain(shared.shape.inputs);
        let role = |role: &Role| match role {
            Role::Imm => import::Role::Immediate,
            Role::Float => import::Role::Named("float"),
            Role::Block => import::Role::Named("block"),
            Role::Frame => import::Role::Named("frame"),
            Role::Symbol => import::Role::Named("symbol"),
            _ => role.type_index().map_or(import::Role::Other, import::Role::Register),
        };
        let shape = Shape {
            results: shared.shape.defs.len(),
            roles: operands.map(role).collect(),
            commutes: shared.effects.contains(Effects::COMMUTES),
            accesses: shared.effects.intersects(Effects::LOAD | Effects::STORE),
        };
        (shared.name.into(), shape)
    })
}

fn judge(files: &Files) -> [Vec<Remark>; 2] {
    let read =
        &mut |path: &str| files.get(path).cloned().ok_or_else(|| "it was not written".into());
    let (sources, found) = matcher_gen::all_faults("target.ron", read);
    let remark = |Diagnostic { span, message, .. }: Diagnostic| Remark {
        path: sources.path(span.file).into(),
        offset: span.start as usize,
        message,
    };
    found.map(|all| all.into_iter().map(remark).collect())
}
