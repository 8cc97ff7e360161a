//! The options that say what the program is, and loading it.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use attrium_answers::public::{self, Export};
use attrium_answers::{Names, Pattern, trust_one_definition};
use attrium_frontend::input::{self, File, Kind, Program, Role, Verified};
use attrium_frontend::link;
use attrium_ir::{GlobalKind, Module};
use attrium_program::stand_in::StandIn;
use attrium_program::summary;
use attrium_translator::from_spirv_or_warn;

use super::{Failure, Session, compile_commands, warn};

#[derive(clap::Args)]
#[command(next_help_heading = "Inputs")]
pub struct Inputs {
    /// IR as text or bitcode, SPIR-V, an object, an archive, compile_commands.json, a directory, @LIST, or -
    #[arg(required = true, value_name = "INPUT")]
    paths: Vec<PathBuf>,
    /// An input that is linked only if the program needs it; an archive, member by member
    #[arg(long, value_name = "INPUT")]
    library: Vec<PathBuf>,
    /// An object or archive to take as unknown code, even if it has IR in it
    #[arg(long, value_name = "INPUT")]
    native: Vec<PathBuf>,
    #[command(flatten)]
    pub build: compile_commands::Options,
    /// How SPIR-V is read.
    #[arg(skip)]
    pub spirv: attrium_translator::Options,
    #[arg(skip)]
    absent_exports: OnceLock<Vec<Export>>,
    /// The inputs that may hold machine code.
    #[arg(skip)]
    native_files: OnceLock<Vec<PathBuf>>,
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "The rest of the world")]
pub struct World {
    /// Take the inputs for the whole program: make symbols internal, in the output too
    #[arg(long)]
    pub closed_world: bool,
    /// A symbol, or a pattern of functions, that stays visible under --closed-world, as `main` does
    #[arg(long, value_name = "NAME", requires = "closed_world")]
    root: Vec<String>,
}

impl Inputs {
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }

    pub fn first(&self) -> &Path {
        &self.paths[0]
    }

    /// What to call the program: its build's target, its crate, its directory, or its first input.
    pub fn title(&self) -> String {
        let first = std::path::absolute(self.first()).unwrap_or_else(|_| self.first().into());
        let mut names = first.iter().rev().map(|name| name.to_string_lossy());
        let name = names.next().unwrap_or_default();
        if let Some(target) = &self.build.build_target {
            target.clone()
        } else if name == "compile_commands.json" {
            let is_of_build =
                |name: &str| name.contains("build") || ["out", "debug", "release"].contains(&name);
            names.find(|name| !is_of_build(&name.to_lowercase())).unwrap_or(name).into()
        } else if std::env::var_os("ATTRIUM_CARGO_PROFILE").is_some() {
            name.split(['-', '.']).next().unwrap_or_default().into()
        } else if self.paths.len() > 1 {
            format!("{name} and {} more", self.paths.len() - 1)
        } else {
            name.into()
        }
    }

    /// Has sources compiled with their class hierarchy, and with the full names of what is inlined.
    pub fn for_checking(mut self) -> Self {
        self.build.for_checking = true;
        self
    }

    /// The public functions of a crate that have no code, once the program is loaded.
    pub fn absent_exports(&self) -> &[Export] {
        self.absent_exports.get().map_or(&[], Vec::as_slice)
    }

    /// The objects and archives among the inputs, once the program is loaded.
    pub fn native_files(&self) -> &[PathBuf] {
        self.native_files.get().map_or(&[], Vec::as_slice)
    }

    /// The modules, valid but not linked, and the compilation database if there was one.
    pub fn verify(&self, session: &Session) -> Result<(Verified, Option<File>), Failure> {
        let given =
            [(&self.paths, Role::Program), (&self.library, Role::Library), (&self.native, Role::Native)];
        if given.iter().flat_map(|(paths, _)| *paths).filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Failure::Usage("standard input can be given only once".into()));
        }
        let opened = session.phase("read", || given.map(|(paths, role)| input::open(paths, role)));
        let (mut files, mut database) = (Vec::new(), None);
        for (opened, (paths, role)) in opened.into_iter().zip(given) {
            let opened = opened?;
            session.spare_inputs(paths, &opened, role)?;
            for file in opened {
                if file.kind() == Kind::CompileCommands && role == Role::Program {
                    files.extend(session.phase("compile", || self.build.compile(&file, session))?);
                    database = Some(file);
                } else {
                    files.push(file);
                }
            }
        }
        let native = files.iter().filter(|file| matches!(file.kind(), Kind::Object | Kind::Archive));
        self.native_files.get_or_init(|| native.filter_map(|file| Some(file.path()?.into())).collect());
        session.stat("files", files.len());
        session.stat("input-bytes", files.iter().map(|file| file.bytes().len()).sum::<usize>());
        let read_spirv = |file: &File| {
            from_spirv_or_warn(file.name(), file.bytes(), &self.spirv, warn)
                .map_err(|error| error.in_file(file.name()))
        };
        let parsed = session.phase("parse", || input::parse_with(files, read_spirv))?;
        if let Some(option) = self.build.first_given().filter(|_| database.is_none()) {
            return Err(Failure::Usage(format!("{option} needs a compile_commands.json among the inputs")));
        }
        session.stat("modules", parsed.module_count());
        Ok((session.phase("verify", || parsed.verify())?, database))
    }

    /// The program: valid, linked and, if asked, closed. It is never freed, as exiting does that faster.
    pub fn load(&self, world: &World, session: &Session) -> Result<&'static mut Module, Failure> {
        let (mut verified, database) = self.verify(session)?;
        summary::join(&mut verified, session.summaries(), false)?;
        Ok(Box::leak(Box::new(self.program((verified, database), world, session)?.module)))
    }

    /// The same, for questions about the source: the module trusts the one-definition rule, and must not be written.
    pub fn load_for_questions(
        &self,
        world: &World,
        session: &Session,
    ) -> Result<&'static mut Module, Failure> {
        self.load_for_questions_after(world, session, |_| Ok(()))
    }

    /// The same, once `first` has seen the module as it is.
    pub fn load_for_questions_after(
        &self,
        world: &World,
        session: &Session,
        first: impl FnOnce(&Module) -> Result<(), Failure>,
    ) -> Result<&'static mut Module, Failure> {
        let mut program = self.load_as_built(world, true, session, first)?;
        let native_copies = program.native_copies();
        trust_one_definition(&mut program.module, &native_copies);
        Ok(Box::leak(Box::new(program.module)))
    }

    /// The program as a library to summarise. The libraries that it uses are known by their models.
    pub fn load_library(&self, session: &Session) -> Result<Program, Failure> {
        self.load_as_built(&World::default(), false, session, |_| Ok(()))
    }

    /// The program, with a mark on each function for which the real build may have another body.
    fn load_as_built(
        &self,
        world: &World,
        has_outlines: bool,
        session: &Session,
        first: impl FnOnce(&Module) -> Result<(), Failure>,
    ) -> Result<Program, Failure> {
        let (mut verified, database) = self.verify(session)?;
        let joining = (!session.summaries().is_empty()).then(|| session.begin("summaries"));
        let contested = summary::join(&mut verified, session.summaries(), has_outlines)?;
        drop(joining);
        let differing = verified.differing_copies(database.is_some() && self.build.for_checking);
        let mut program = self.program((verified, database), world, session)?;
        let module = &mut program.module;
        first(module)?;
        for id in module.globals.keys().filter(|&id| differing.contains(module.name(id))).collect::<Vec<_>>()
        {
            StandIn::OtherCopy.mark(module, id);
        }
        contested.mark(module);
        self.build.mark_stand_ins(module);
        Ok(program)
    }

    fn program(
        &self,
        (verified, database): (Verified, Option<File>),
        world: &World,
        session: &Session,
    ) -> Result<Program, Failure> {
        let advice = |error: &_| self.build.advice(database.as_ref()?, error);
        let roots = world.root.iter().map(|root| root.trim_start_matches('@'));
        let needed: Vec<&[u8]> = roots.chain(self.build.undefined()).map(str::as_bytes).collect();
        let mut program = session
            .phase("link", || verified.link_for(&needed))
            .map_err(|error| error.clone().with_hint(advice(&error)))?;
        program.warnings.iter().for_each(warn);
        if let Some(list) = std::env::var_os("ATTRIUM_CARGO_EXPORTS") {
            let exports = std::fs::read(&list).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
            let exports = exports.ok_or_else(|| Failure::Usage(format!("cannot read {}", list.display())))?;
            self.absent_exports.get_or_init(|| public::mark(&mut program.module, exports));
        }
        if world.closed_world {
            let roots = world.roots(&program.module)?;
            session.stat("closed-symbols", session.phase("close", || program.close(&roots)));
            let is_entry =
                |global: &attrium_ir::Global| global.body().is_some() && !global.linkage.is_local();
            if roots.is_empty() && !program.module.globals.values().any(is_entry) {
                warn(
                    "--closed-world leaves no function that can be called; name the entry points with --root",
                );
            } else if roots.is_empty() && link::loads_libraries(&program.module) {
                warn(
                    "the program loads libraries; if they use its symbols, give them with --native or name the symbols with --root",
                );
            }
        }
        if session.prints_stats() {
            let bodies = || program.module.definitions().map(|(_, body)| body);
            session.stat("functions", bodies().count());
            session.stat("instructions", bodies().map(|body| body.inst_count()).sum::<usize>());
        }
        Ok(program)
    }
}

impl World {
    /// The symbols that the roots mean. A misspelt root would silently be closed, so each must exist.
    fn roots(&self, module: &Module) -> Result<Vec<Vec<u8>>, Failure> {
        let (mut roots, names) = (Vec::new(), std::cell::LazyCell::new(|| Names::new(module)));
        for root in &self.root {
            let mut spellings = [Some(root.as_str()), root.strip_prefix('@')].into_iter().flatten();
            if let Some(name) = spellings.find(|name| module.find_global(name).is_some()) {
                roots.push(name.into());
                continue;
            }
            let functions = Pattern::new(root).definitions(module, &names).map_err(|error| {
                Failure::Usage(format!(
                    "--root: the program has no symbol `{}`, and {error}",
                    root.escape_debug()
                ))
            })?;
            // The pattern may have matched a function by its alias, so keep the aliases too.
            let aliases = module.globals.keys().filter(|&id| {
                matches!(module[id].kind, GlobalKind::Alias(target)
                    if target.as_global().is_some_and(|target| functions.binary_search(&target).is_ok()))
            });
            roots.extend(aliases.chain(functions.iter().copied()).map(|id| module.name(id).into()));
        }
        Ok(roots)
    }
}
