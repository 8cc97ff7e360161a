//! Shows on a terminal which phase is taking its time.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

const DELAY: Duration = Duration::from_millis(250);
const TICK: Duration = Duration::from_millis(100);

/// The phases that print nothing themselves, and what to call them.
const ACTIVITIES: [(&str, &str); 9] = [
    ("read", "Reading"),
    ("parse", "Parsing"),
    ("verify", "Verifying"),
    ("link", "Linking"),
    ("solve", "Solving"),
    ("optimize", "Optimising"),
    ("explain", "Explaining"),
    ("check", "Checking"),
    ("page", "Making the page"),
];

/// A spinner that appears after a delay, and is erased when this is dropped.
pub struct Progress(Option<(Sender<()>, JoinHandle<()>)>);

impl Progress {
    pub fn start(phase: &str) -> Option<Self> {
        let activity = ACTIVITIES.iter().find(|entry| entry.0 == phase)?.1;
        if !std::io::stderr().is_terminal() || tracing::dispatcher::has_been_set() {
            return None;
        }
        let (stop, stopped) = mpsc::channel();
        let spin = move || {
            let style =
                ProgressStyle::with_template("{spinner} {msg} ({elapsed})").expect("the template is valid");
            let (bar, mut pause) =
                (ProgressBar::new_spinner().with_style(style).with_message(activity), DELAY);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                bar.tick();
                pause = TICK;
            }
            bar.finish_and_clear();
        };
        Some(Self(Some((stop, std::thread::Builder::new().spawn(spin).ok()?))))
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}
