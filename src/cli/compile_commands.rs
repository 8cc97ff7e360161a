//! A compilation database as an input: picks its entries, and compiles them to IR with clang, in parallel.

mod arguments;
mod array_new;
mod cache;
mod command;
mod compiler;
mod entry;
mod flags;
mod modules;
mod objects;
mod precompiled;
mod preprocessed;
mod repeats;
mod sorted;
mod targets;
mod toolchain;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};

use attrium_frontend::input::{File, Role};
use attrium_frontend::{Error, printable};
use attrium_ir::Module;
use attrium_program::source::Place;
use attrium_program::stand_in::StandIn;
use globset::{Glob, GlobSetBuilder};
use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;

use super::{Failure, Session, warn};
use arguments::Language;
use cache::Cache;
use compiler::{Clang, Compiled};
use entry::Entry;
use flags::Goal;
use modules::Modules;
use objects::Object;
use preprocessed::Unseen;

#[derive(clap::Args)]
#[group(id = "compile_commands")]
#[command(next_help_heading = "With compile_commands.json")]
pub struct Options {
    /// Take only this executable or library of the build, and what it uses of its static libraries
    #[arg(long, value_name = "NAME")]
    pub build_target: Option<String>,
    /// Take only the source files whose path, or an end of it, matches
    #[arg(long, value_name = "GLOB")]
    source: Vec<String>,
    /// Leave out the source files that match; their objects count as unknown code
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// With --build-target: take the shared libraries that the build makes as IR too
    #[arg(long, requires = "build_target")]
    shared_as_ir: bool,
    /// Compile with this flag too, as in --add-flag=-DNDEBUG
    #[arg(long, value_name = "FLAG", allow_hyphen_values = true)]
    add_flag: Vec<String>,
    /// Compile without the build's flags that match, as in --remove-flag='-fsanitize=*'
    #[arg(long, value_name = "GLOB", allow_hyphen_values = true, value_parser = Glob::new)]
    remove_flag: Vec<Glob>,
    /// Of the commands that compile one file, take only those that have this word, as in --variant=-DNDEBUG
    #[arg(long, value_name = "WORD", allow_hyphen_values = true)]
    variant: Vec<String>,
    /// The clang to compile with [default: the build's own, or else the newest on PATH]
    #[arg(long, value_name = "PROGRAM")]
    clang: Option<PathBuf>,
    /// Compile every file, and neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    #[arg(skip)]
    pub for_checking: bool,
    /// Whether to look in the source for what its IR lacks.
    #[arg(skip)]
    pub compares_source: bool,
    /// Whether to list the annotations of the source.
    #[arg(skip)]
    pub wants_annotations: bool,
    /// For each file that was compiled in several ways, the words that pick one.
    #[arg(skip)]
    variants: OnceLock<HashMap<String, Vec<String>>>,
    #[arg(skip)]
    undefined: OnceLock<Vec<String>>,
    #[arg(skip)]
    redirected: OnceLock<Vec<String>>,
    #[arg(skip)]
    unseen: OnceLock<Unseen>,
    /// Whether GCC compiles any of the C++ with exceptions.
    #[arg(skip)]
    has_gcc_exceptions: AtomicBool,
    /// The entries that have been compiled.
    #[arg(skip)]
    entries: Mutex<Vec<Entry>>,
}

impl Options {
    /// The symbols that the link of the target asks for with `-u`, once it is compiled.
    pub fn undefined(&self) -> impl Iterator<Item = &str> {
        self.undefined.get().into_iter().flatten().map(String::as_str)
    }

    /// Marks the functions of the compiled program that are not what the real build runs.
    pub fn mark_stand_ins(&self, module: &mut Module) {
        for id in self.unseen.get().map(|unseen| unseen.functions(module)).unwrap_or_default() {
            StandIn::OtherCompiler.mark(module, id);
        }
        if self.for_checking && self.has_gcc_exceptions.load(Ordering::Relaxed) {
            array_new::mark(module);
        }
        for name in self.redirected.get().into_iter().flatten() {
            module.find_global(name).inspect(|&id| StandIn::Redirected.mark(module, id));
        }
    }

    /// The text and the place of each annotation in the source, if they were asked for.
    pub fn annotations(&self) -> Vec<(String, Place)> {
        let all = self.unseen.get().into_iter().flat_map(|unseen| &unseen.annotations).cloned();
        all.map(|(text, (file, line))| (text, Place { file, line, column: 0 })).collect()
    }

    pub fn cache(&self) -> Result<Cache, Failure> {
        if self.no_cache { Ok(Cache::default()) } else { Cache::open().map_err(Failure::Usage) }
    }

    /// Whether any file has been compiled.
    pub fn has_entries(&self) -> bool {
        !self.entries.lock().unwrap_or_else(PoisonError::into_inner).is_empty()
    }

    /// The objects of the entries that were compiled and the compiler's libraries, if there was a database.
    pub fn objects(&self, is_firmware: bool) -> Option<Result<[Vec<Object>; 2], Failure>> {
        let entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner).clone();
        (!entries.is_empty()).then(|| objects::of(&entries, is_firmware))
    }

    /// The name of one of these options that was given.
    pub fn first_given(&self) -> Option<&'static str> {
        let given = [
            ("--build-target", self.build_target.is_some()),
            ("--source", !self.source.is_empty()),
            ("--exclude", !self.exclude.is_empty()),
            ("--add-flag", !self.add_flag.is_empty()),
            ("--remove-flag", !self.remove_flag.is_empty()),
            ("--variant", !self.variant.is_empty()),
            ("--clang", self.clang.is_some()),
        ];
        given.into_iter().find(|option| option.1).map(|option| option.0)
    }

    /// The bitcode of each chosen entry, or its object where it has no IR.
    pub fn compile(&self, database: &File, session: &Session) -> Result<Vec<File>, Failure> {
        let mut entries = entry::read(database)?;
        entries.iter().try_for_each(|entry| session.spare(&entry.source))?;
        let mut files = Vec::new();
        repeats::drop_side_effects(&mut entries);
        precompiled::replace(&mut entries);
        repeats::select_variants(&mut entries, &self.variant)?;
        self.edit_flags(&mut entries);
        let all = entries.clone();
        if let Some(target) = &self.build_target {
            let link = targets::select(&mut entries, target, database.directory(), self.shared_as_ir)?;
            self.undefined.get_or_init(|| link.undefined);
            self.redirected.get_or_init(|| link.redirected);
            for library in link.shared {
                files.push(File::read(&library, Role::Native)?);
            }
        }
        if !self.source.is_empty() {
            let mut is_chosen = matching("--source", &self.source, &entries)?.into_iter();
            entries.retain(|_| is_chosen.next() == Some(true));
        }
        let mut is_excluded = matching("--exclude", &self.exclude, &entries)?.into_iter();
        for entry in entries
            .extract_if(.., |entry| is_excluded.next() == Some(true) || entry.language == Language::Other)
        {
            let source = entry.source.display();
            let reason =
                if entry.language == Language::Other { "is not C, C++ or assembly" } else { "is excluded" };
            match entry.output.as_deref().filter(|object| object.is_file()) {
                Some(object) => files.push(File::read(object, Role::Native)?),
                None => warn(format_args!("leaving out {source}: it {reason}, and is not built")),
            }
        }
        if entries.is_empty() {
            return Err(Error::new(database.name(), "there is no C or C++ file to compile").into());
        }
        let interfaces = modules::find(&entries, &all);
        let to_run = entries.iter().chain(interfaces.values().map(|interface| &interface.entry));
        let clang = Clang::choose(self.clang.as_deref(), to_run, self.for_checking, self.cache()?)?;
        repeats::merge(&mut entries, &clang);
        self.variants.get_or_init(|| repeats::name_variants(&mut entries));
        files.extend(if interfaces.is_empty() {
            compile_all(&entries, &clang)?
        } else {
            let modules = Modules::build(interfaces, &mut entries, &clang)?;
            compile_all(&entries, &clang).map_err(|failure| modules.cause_of(failure))?
        });
        let has_gcc_exceptions = entries.iter().any(|entry| clang.has_gcc_exceptions(entry));
        self.has_gcc_exceptions.fetch_or(has_gcc_exceptions, Ordering::Relaxed);
        if self.compares_source {
            let unseen =
                with_progress("Preprocessing", &entries, |entry| clang.unseen(entry, self.wants_annotations));
            _ = self.unseen.set(unseen.into_iter().fold(Unseen::default(), Unseen::and));
        }
        session.stat("cache-hits", clang.cache.hits());
        self.entries.lock().unwrap_or_else(PoisonError::into_inner).extend(entries);
        Ok(files)
    }

    /// What to try when the entries do not link, as those of several programs do not.
    pub fn advice(&self, database: &File, error: &Error) -> Option<String> {
        let option = |word: &String| format!("--variant={}", shlex::try_quote(word).unwrap_or_default());
        let variants = self.variants.get()?.get(error.file()).map(|words| {
            let options: Vec<String> = words.iter().map(option).collect();
            format!("the build compiles this file in several ways; pick one with {}", options.join(" or "))
        });
        if self.build_target.is_some() {
            return variants;
        }
        Some(match targets::names(&entry::read(database).ok()?).as_slice() {
            [] | [_] => variants
                .unwrap_or("if the build makes several programs, pick the files of one with --source".into()),
            names => {
                let variants = variants.map(|hint| format!("\nhint: {hint}")).unwrap_or_default();
                format!("pick one of the build's targets with --build-target: {}{variants}", names.join(", "))
            }
        })
    }

    fn edit_flags(&self, entries: &mut [Entry]) {
        let removed: Vec<_> = self.remove_flag.iter().map(Glob::compile_matcher).collect();
        for glob in removed
            .iter()
            .filter(|glob| !entries.iter().flat_map(|entry| &entry.flags).any(|flag| glob.is_match(flag)))
        {
            warn(format_args!("--remove-flag: no flag of the build matches `{}`", glob.glob()));
        }
        for entry in entries {
            entry.flags.retain(|flag| !removed.iter().any(|glob| glob.is_match(flag)));
            entry.flags.extend_from_slice(&self.add_flag);
        }
    }
}

/// For each entry, whether its path or an end of that matches one of the `patterns` of `option`.
fn matching(option: &str, patterns: &[String], entries: &[Entry]) -> Result<Vec<bool>, Failure> {
    let mut found = vec![false; entries.len()];
    for pattern in patterns {
        let wrong = |error: globset::Error| Failure::Usage(format!("{option}: {error}"));
        let end = pattern.trim_start_matches("./").trim_matches('/');
        let mut globs = GlobSetBuilder::new();
        for glob in [format!("**/{end}"), format!("**/{end}/**")] {
            globs.add(Glob::new(&glob).map_err(wrong)?);
        }
        let (globs, itself) = (globs.build().map_err(wrong)?, Path::new(pattern).canonicalize().ok());
        let matches = |entry: &Entry| {
            globs.is_match(&entry.source)
                || itself.as_ref().is_some_and(|path| entry.source.starts_with(path))
        };
        if !entries.iter().any(matches) {
            return Err(Failure::Usage(format!("{option}: no file of the build matches `{pattern}`")));
        }
        found.iter_mut().zip(entries).for_each(|(found, entry)| *found |= matches(entry));
    }
    Ok(found)
}

/// What `work` gives for the entries, in their order. On a terminal, a bar counts them meanwhile.
fn with_progress<T: Send>(
    activity: &'static str,
    entries: &[Entry],
    work: impl Fn(&Entry) -> Option<T> + Sync,
) -> Vec<T> {
    let style = ProgressStyle::with_template("{prefix} [{bar:30}] {pos}/{len} {wide_msg}");
    let progress = ProgressBar::new(entries.len() as u64);
    progress.set_style(style.expect("the template is valid").progress_chars("=> "));
    let progress = progress.with_prefix(activity);
    let step = |entry: &Entry| {
        progress.set_message(
            printable(&entry.source.file_name().unwrap_or_default().to_string_lossy()).into_owned(),
        );
        let result = work(entry);
        progress.inc(1);
        result
    };
    let results = entries.par_iter().with_max_len(1).filter_map(step).collect();
    progress.finish_and_clear();
    results
}

fn compile_all(entries: &[Entry], clang: &Clang) -> Result<Vec<File>, Failure> {
    let failed = AtomicBool::new(false);
    let compile = |entry: &Entry| {
        if failed.load(Ordering::Relaxed) {
            return None;
        }
        let compiled = match (clang.run(entry, &Goal::Code), &entry.output) {
            (Ok(Compiled { bytes, dropped }), _) => Ok((File::new(&*entry.name, bytes, entry.role), dropped)),
            // clang does not take all that the GNU assembler does.
            (Err(_), Some(object)) if entry.language == Language::Assembly && object.is_file() => {
                File::read(object, Role::Native).map(|file| (file, BTreeSet::new())).map_err(Failure::from)
            }
            (Err(failure), _) => Err(failure),
        };
        failed.fetch_or(compiled.is_err(), Ordering::Relaxed);
        Some(compiled)
    };
    let results = with_progress("Compiling", entries, compile);
    let (files, dropped): (Vec<File>, Vec<BTreeSet<String>>) =
        results.into_iter().collect::<Result<_, _>>()?;
    let dropped: BTreeSet<String> = dropped.into_iter().flatten().collect();
    if !dropped.is_empty() {
        warn(format_args!("left out flags that clang does not take: {}", Vec::from_iter(dropped).join(" ")));
    }
    Ok(files)
}
