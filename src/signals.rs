//! Temporary files and directories that are removed when a signal ends the process. `attrium-ld` has this module too.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use tempfile::TempDir;

/// Every temporary path so far. Their names are random, so one that is gone need not be struck off.
static PATHS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

static IS_ENDING: LazyLock<Arc<AtomicBool>> = LazyLock::new(Arc::default);

/// Never returns once a signal has come. Ctrl-C ends the child processes too, which is then no failure to act on.
pub fn give_way() {
    while IS_ENDING.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

fn paths() -> MutexGuard<'static, Vec<PathBuf>> {
    PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Holds the lock, so that no signal is acted on between the making of a path and its listing.
fn list<T>(make: impl FnOnce() -> io::Result<(PathBuf, T)>) -> io::Result<T> {
    static WATCHING: Mutex<bool> = Mutex::new(false);
    if !std::mem::replace(&mut WATCHING.lock().unwrap_or_else(PoisonError::into_inner), true) {
        #[cfg(unix)]
        watch()?;
    }
    let mut paths = paths();
    let (path, made) = make()?;
    paths.push(path);
    Ok(made)
}

/// Makes a file that must not exist yet.
#[allow(dead_code, reason = "`attrium-ld` needs only a directory")]
pub fn temporary_file(path: &Path) -> io::Result<File> {
    list(|| Ok((path.into(), File::create_new(path)?)))
}

/// Makes a directory among the system's temporary files.
pub fn temporary_directory(prefix: &str) -> io::Result<TempDir> {
    list(|| tempfile::Builder::new().prefix(prefix).tempdir().map(|made| (made.path().into(), made)))
}

#[cfg(unix)]
fn watch() -> io::Result<()> {
    use signal_hook::consts::{SIGALRM, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};

    // What `nohup` or a shell's `&` has turned off stays off.
    let fatal = [SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGXCPU];
    let fatal: Vec<_> = fatal.into_iter().filter(|&signal| !is_ignored(signal)).collect();
    let mut signals = signal_hook::iterator::Signals::new(&fatal)?;
    let wait = move || {
        for signal in signals.forever() {
            let paths = paths();
            for path in paths.iter() {
                let _ = std::fs::remove_file(path).or_else(|_| std::fs::remove_dir_all(path));
            }
            let _ = signal_hook::low_level::emulate_default_handler(signal);
        }
    };
    std::thread::Builder::new().spawn(wait)?;
    fatal.into_iter().try_for_each(|signal| signal_hook::flag::register(signal, IS_ENDING.clone()).map(drop))
}

#[cfg(unix)]
#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only fills in the old one.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
    }
}
