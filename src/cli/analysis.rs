//! The options of every command that computes facts.

use std::path::PathBuf;

use attrium_attributes::why::Examiner;
use attrium_attributes::{Deduction, Facts, Options, kinds};
use attrium_frontend::Error;
use attrium_ir::Module;
use attrium_program::models::Models;

use super::assumption::Assumption;
use super::{Failure, Session, summaries, warn};

#[derive(clap::Args)]
#[command(next_help_heading = "Facts")]
pub struct Analysis {
    /// Report only these kinds of fact, or `none`
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = kind_or_none)]
    only: Vec<Kinds>,
    /// Do not deduce these kinds of fact
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = kind_or_none)]
    skip: Vec<Kinds>,
    /// Read models of external functions, or a library's summary, from FILE; they take precedence over the built-in ones
    #[arg(long, value_name = "FILE")]
    models: Vec<PathBuf>,
    /// Assume nothing of libc, libm, the C++ runtime or Rust's allocator
    #[arg(long)]
    no_builtin_models: bool,
    /// Trust more than the IR shows, for fewer targets of calls through pointers
    #[arg(long, value_enum, value_name = "WHAT")]
    assume: Option<Assumption>,
    /// Check the solver: one more serial sweep over the facts must change nothing
    #[arg(long)]
    check_fixpoint: bool,
}

#[derive(Clone)]
struct Kinds(Option<&'static str>);

fn kind_or_none(name: &str) -> Result<Kinds, String> {
    let kind = Deduction::from_name(name).map(Deduction::name).or_else(|| kinds().find(|&kind| kind == name));
    if kind.is_none() && name != "none" {
        let names: Vec<&str> = kinds().collect();
        return Err(format!("the kinds of fact are {}", names.join(", ")));
    }
    Ok(Kinds(kind))
}

/// The options, read before the program is, so that a mistake in them shows at once.
pub struct Analyser(pub Options);

impl Analysis {
    /// Whether this is `--only none`.
    pub fn is_off(&self) -> bool {
        !self.only.is_empty() && self.only.iter().all(|kinds| kinds.0.is_none())
    }

    pub fn prepare(&self, session: &Session) -> Result<Analyser, Failure> {
        self.read(true, session)
    }

    /// Reads only the models that are given, so that the work follows the library's size and not the program's.
    pub fn prepare_for_summary(&self, session: &Session) -> Result<Analyser, Failure> {
        self.read(false, session)
    }

    fn read(&self, follows_uses: bool, session: &Session) -> Result<Analyser, Failure> {
        let mut models = if self.no_builtin_models { Models::none() } else { Models::builtin() };
        self.models.iter().try_for_each(|path| session.spare(path))?;
        summaries::read(&mut models, &self.models, follows_uses)?;
        models.summaries().iter().try_for_each(|summary| session.spare((*summary.file).as_ref()))?;
        session.summaries.get_or_init(|| models.summaries().to_vec());
        let mut options = Options::default().models(models).check_fixpoint(self.check_fixpoint);
        self.assume.into_iter().for_each(Assumption::make);
        options = options.assume_types(self.assume.is_some());
        if !self.only.is_empty() {
            options = options.only(self.only.iter().filter_map(|kinds| kinds.0));
        }
        Ok(Analyser(self.skip.iter().filter_map(|kinds| kinds.0).fold(options, Options::skip)))
    }
}

impl Analyser {
    /// Warns of the user's models that name a function of the program in vain.
    pub fn check_models(&self, module: &Module) {
        self.0.library().misfits(module).into_iter().for_each(warn);
    }

    /// The facts. They are never freed, as exiting does that faster.
    pub fn run(&self, module: &Module, session: &Session) -> Result<&'static Facts, Failure> {
        self.check_models(module);
        let facts =
            Box::leak(Box::new(session.phase("solve", || attrium_attributes::analyze(module, &self.0))));
        account(facts, session).map(|()| &*facts)
    }

    /// Solves, and lets `ask` question the result.
    pub fn examine<T>(
        &self,
        module: &Module,
        session: &Session,
        ask: impl FnOnce(&Facts, &Examiner<'_>) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        self.check_models(module);
        let solving = session.begin("solve");
        attrium_attributes::examine(module, &self.0, |facts, examiner| {
            drop(solving);
            account(facts, session)?;
            ask(facts, examiner)
        })
    }
}

/// Prints what the solve took, and fails if it was found unstable.
pub fn account(facts: &Facts, session: &Session) -> Result<(), Failure> {
    let mut totals: Vec<(&str, f64, u64)> = Vec::new();
    for stratum in facts.strata() {
        let index = totals.iter().position(|total| total.0 == stratum.name).unwrap_or(totals.len());
        totals.resize(totals.len().max(index + 1), (stratum.name, 0.0, 0));
        totals[index].1 += stratum.time.as_secs_f64();
        totals[index].2 += stratum.updates;
    }
    for (name, seconds, _) in &totals {
        session.stat(&format!("time-solve-{}", name.replace(' ', "-")), format_args!("{seconds:.3} s"));
    }
    session.stat("updates", totals.iter().map(|total| total.2).sum::<u64>());
    session.stat("indirect-calls", facts.indirect_call_counts().0);
    session.stat("indirect-calls-bounded", facts.indirect_call_counts().1);
    facts.overruns().iter().for_each(|(name, count)| session.stat(&format!("over-budget-{name}"), count));
    match facts.unstable() {
        Some(place) => {
            Err(Error::new("attrium", format!("the facts are not a fixpoint: {place}; please report this"))
                .into())
        }
        None => Ok(()),
    }
}
