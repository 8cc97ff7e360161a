//! One run of a command: its threads, its tracing and its statistics.

use std::fmt::Display;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use attrium_engine::meter::{self, Reading, Stopwatch};
use attrium_frontend::input::{File, Kind, Role};
use attrium_program::summary::Summary;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::fmt::time::Uptime;

use super::progress::Progress;
use super::{Failure, say};

/// The options that every command takes.
#[derive(clap::Args)]
#[command(next_help_heading = "General")]
pub struct Settings {
    /// The number of threads [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Print counts and the time of each phase on standard error
    #[arg(long, global = true)]
    stats: bool,
    /// Trace the work on standard error; repeat for more, or set RUST_LOG
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

/// The inputs that a command may write over: those that its output is a new version of.
#[derive(Clone, Copy)]
pub enum Replaces {
    Ir,
    SpirV,
    Nothing,
}

/// The file that the output will replace, which each input is compared with.
pub struct Replaced {
    pub canonical: PathBuf,
    pub may_be: Replaces,
}

pub struct Session {
    prints_stats: bool,
    pub(super) replaced: OnceLock<Replaced>,
    /// The summaries among the models, which are a part of the program that is then loaded.
    pub(super) summaries: OnceLock<Vec<Arc<Summary>>>,
}

/// A phase that is under way.
pub struct Phase<'s> {
    session: &'s Session,
    name: &'s str,
    start: Instant,
    progress: Option<Progress>,
    _span: tracing::span::EnteredSpan,
}

impl Drop for Phase<'_> {
    fn drop(&mut self) {
        self.progress = None;
        tracing::info!(elapsed = ?self.start.elapsed(), "finished {}", self.name);
        self.session.time(self.name, self.start);
    }
}

impl Session {
    /// Runs `command` on rayon's global pool, which it starts.
    pub fn run(
        settings: &Settings,
        command: impl FnOnce(&Self) -> Result<(), Failure> + Send,
    ) -> Result<(), Failure> {
        let start = Instant::now();
        start_tracing(settings.verbose);
        // With a handler, going over `ulimit -f` is an error from `write`, which cleans up after itself.
        #[cfg(unix)]
        let _ = signal_hook::flag::register(
            signal_hook::consts::SIGXFSZ,
            std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false)),
        );
        let cores = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let threads = settings.jobs.map_or_else(cores, usize::from);
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(threads)
            .stack_size(attrium_frontend::limits::STACK_BYTES)
            .build_global();
        pool.map_err(|error| Failure::Usage(format!("cannot start {threads} threads: {error}")))?;

        let session =
            Self { prints_stats: settings.stats, replaced: OnceLock::new(), summaries: OnceLock::new() };
        session.stat("threads", threads);
        if settings.stats {
            meter::turn_on();
        }
        // On a worker, so that the command has a large stack and `-j 1` means one thread.
        let (result, reading) = rayon::scope(|_| {
            let stopwatch = Stopwatch::start();
            (command(&session), stopwatch.map(Stopwatch::stop))
        });
        reading.inspect(|reading| session.parallelism(reading));
        session.time("total", start);
        if let Some(megabytes) = settings.stats.then(peak_megabytes).flatten() {
            session.stat("peak-memory", format_args!("{megabytes} MB"));
        }
        result
    }

    pub(super) fn summaries(&self) -> &[Arc<Summary>] {
        self.summaries.get().map_or(&[], Vec::as_slice)
    }

    /// Whether `--stats` was given, for figures that take work to find.
    pub fn prints_stats(&self) -> bool {
        self.prints_stats
    }

    /// Prints `name: value` under `--stats`.
    pub fn stat(&self, name: &str, value: impl Display) {
        if self.prints_stats {
            say(format_args!("{name}: {value}"));
        }
    }

    /// Runs `work`, and prints its time as `time-NAME` under `--stats`.
    pub fn phase<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        let _phase = self.begin(name);
        work()
    }

    /// Starts a phase that lasts until the result is dropped.
    pub fn begin<'s>(&'s self, name: &'s str) -> Phase<'s> {
        let span = tracing::info_span!("phase", name).entered();
        Phase { session: self, name, start: Instant::now(), progress: Progress::start(name), _span: span }
    }

    fn parallelism(&self, &Reading { work, critical_path, serial, projected, .. }: &Reading) {
        self.stat("work", format_args!("{:.3} s", work.as_secs_f64()));
        self.stat("critical-path", format_args!("{:.3} s", critical_path.as_secs_f64()));
        self.stat("serial-share", format_args!("{:.1}%", 100.0 * serial.div_duration_f64(work)));
        let name = format!("projected-speedup-{}", meter::PROJECTED_CORES);
        self.stat(&name, format_args!("{:.1}", work.div_duration_f64(projected)));
    }

    fn time(&self, name: &str, start: Instant) {
        self.stat(&format!("time-{name}"), format_args!("{:.3} s", start.elapsed().as_secs_f64()));
    }

    /// Fails if the output would replace this file, which the command reads.
    pub fn spare(&self, input: &Path) -> Result<(), Failure> {
        match self.replaced.get() {
            Some(output) if input.canonicalize().is_ok_and(|input| input == output.canonical) => {
                Err(Failure::Usage(format!(
                    "the output would replace the input {}; name another file with -o",
                    input.display()
                )))
            }
            _ => Ok(()),
        }
    }

    /// The same for what `paths` stood for, except that a part of the program may get a new version in its place.
    pub fn spare_inputs(&self, paths: &[PathBuf], files: &[File], role: Role) -> Result<(), Failure> {
        let Some(output) = self.replaced.get() else { return Ok(()) };
        let mut lists = paths.iter().filter_map(|path| path.to_str()?.strip_prefix('@'));
        lists.try_for_each(|list| self.spare(list.as_ref()))?;
        files.iter().try_for_each(|file| match (role, output.may_be, file.kind()) {
            (Role::Program, Replaces::Ir, Kind::Text | Kind::Utf16 | Kind::Bitcode)
            | (Role::Program, Replaces::SpirV, Kind::SpirV) => Ok(()),
            _ => self.spare(file.path().unwrap_or(Path::new("/dev/stdin"))),
        })
    }
}

fn start_tracing(verbose: u8) {
    let directives = std::env::var("RUST_LOG").unwrap_or_default();
    let level = match verbose {
        0 if directives.is_empty() => return,
        0 => LevelFilter::OFF,
        1 => LevelFilter::INFO,
        2 => LevelFilter::DEBUG,
        _ => LevelFilter::TRACE,
    };
    let filter = EnvFilter::builder().parse_lossy(format!("{level},{directives}"));
    let subscriber = tracing_subscriber::fmt().with_env_filter(filter).with_timer(Uptime::default());
    subscriber.with_writer(std::io::stderr).log_internal_errors(false).init();
}

/// The most resident memory so far, where the system tells it as Linux does.
fn peak_megabytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"))?;
    Some(kilobytes.trim().parse::<u64>().ok()? / 1024)
}
