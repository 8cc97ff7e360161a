//! What is known of functions whose bodies are not in the program: libc, libm, the C++ runtime, Rust's
//! allocator, and whatever the user describes. `docs/reference/models.md` defines the file format.
//!
//! [`Models`] is a table that knows no module. A [`Library`] is that table bound to one module.

mod hazards;
mod index;
mod library;
mod parse;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use attrium_engine::meter;
use attrium_ir::{Attribute, GlobalId, Module, TypeId};
use rayon::prelude::*;

use crate::summary::Summary;
pub use hazards::{Membership, StatedStack};
use index::Index;
pub use library::Library;
pub use library::is_from_compiler;
pub use parse::{fits_function, fits_position, is_plain_name};

const BUILTIN: [(&str, &str); 9] = [
    ("libc.models", include_str!("models/builtin/libc.models")),
    ("libm.models", include_str!("models/builtin/libm.models")),
    ("posix.models", include_str!("models/builtin/posix.models")),
    ("compiler.models", include_str!("models/builtin/compiler.models")),
    ("cxx.models", include_str!("models/builtin/cxx.models")),
    ("libstdcxx.models", include_str!("models/builtin/libstdcxx.models")),
    ("libcxx.models", include_str!("models/builtin/libcxx.models")),
    ("rust.models", include_str!("models/builtin/rust.models")),
    ("sets.models", include_str!("models/builtin/sets.models")),
];

/// A table of library models.
#[derive(Clone, Debug)]
pub struct Models {
    /// In the order that they were added: of those that fit a function, the last counts.
    models: Vec<Arc<Model>>,
    /// How many of the first are the built-in ones.
    builtin_count: usize,
    index: Arc<Index>,
    /// The entries that start with `@`, in order too, and how many of them are built in.
    notes: Vec<Note>,
    builtin_note_count: usize,
    note_index: Arc<Index>,
    summaries: Vec<Arc<Summary>>,
    /// Their numbers, by [`Summary::likeness`].
    alike: Arc<BTreeMap<u64, Vec<usize>>>,
}

/// A mistake in a file of models.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{file}:{line}:{column}: {message}")]
#[non_exhaustive]
pub struct ModelError {
    /// The name of the file.
    pub file: String,
    /// The line, from 1.
    pub line: usize,
    /// The column in characters, from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
}

impl ModelError {
    /// Its place in bytes, in the text that it is about.
    pub fn offset_in(&self, text: &str) -> usize {
        let line_start: usize = parse::lines(text).take(self.line - 1).map(str::len).sum();
        let before = text[line_start..].trim_start_matches('\u{feff}');
        text.len() - before.len() + before.chars().take(self.column - 1).map(char::len_utf8).sum::<usize>()
    }
}

bitflags::bitflags! {
    /// What a library function may do that no attribute tells.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Activities: u8 {
        /// It may take memory from the heap.
        const ALLOCATE = 1;
        /// It may give memory back to the heap.
        const FREE = 2;
        /// It may take a lock, or wait for another thread.
        const LOCK = 4;
        /// It may use files, devices or other processes.
        const IO = 8;
    }
}

bitflags::bitflags! {
    /// The sets that a library function is in for what its caller asks of it, whatever it does inside.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Hazards: u8 {
        /// It may put the thread to sleep.
        const BLOCK = 1;
        /// It ends the process abnormally.
        const ABORT = 2;
        /// It opens or changes files by name.
        const FILE = 4;
        /// It uses sockets, or looks up a host.
        const NETWORK = 8;
        /// It starts or signals processes.
        const PROCESS = 16;
        /// It reads or sets the environment.
        const ENVIRONMENT = 32;
        /// POSIX does not list it as async-signal-safe.
        const SIGNAL_UNSAFE = 64;
    }
}

/// What an entry that starts with `@` says of its functions.
#[derive(Clone, Copy, Debug)]
enum Note {
    In(Hazards),
    MaybeIn(Hazards),
    NotIn(Hazards),
    /// The most bytes of stack that a call takes.
    Stack(u64),
    /// The same by the summary with this number, and whether that leaves out the functions that end the process.
    SummarisedStack(u64, usize, bool),
}

/// The types that a model accepts at one position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum TypePattern {
    Exactly(TypeId),
    Pointer,
    Integer,
    /// An integer as wide as an offset into memory.
    Size,
    Float,
    Any,
}

/// A parameter or the result.
#[derive(Clone, Debug)]
struct Position {
    ty: TypePattern,
    attributes: Vec<Attribute>,
    /// The first number that it may be, and the first after that which it is not.
    range: Option<[i64; 2]>,
}

/// A way in which pointers pass through a function. Numbers are positions of parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The result may be a new object.
    ReturnsNew { zeroed: bool },
    /// The result may point anywhere into this argument's object.
    ReturnsInto(u32),
    /// The result is a new object with the contents of this one.
    Reallocates(u32),
    /// Bytes are copied, as many as `length` says.
    Copies { to: u32, from: u32, length: u32 },
    /// A pointer into the object of `value` is stored at `to`.
    Stores { to: u32, value: u32 },
    /// The memory is not changed, and no pointer is taken from it.
    Inspects(u32),
    /// The state of a lock is changed. It holds none of the program's pointers, and the pointer to it is not kept.
    Locks(u32),
    /// As `!callback`: `callee` is called, with these arguments or unknown ones.
    Calls { callee: u32, args: Box<[Option<u32>]> },
}

/// One entry of a file.
#[derive(Clone, Debug)]
struct Model {
    /// The file and line that it starts at.
    place: (Arc<str>, usize),
    /// Whether all its functions work on locks.
    is_of_locks: bool,
    ret: Position,
    params: Vec<Position>,
    variadic: bool,
    /// Whether it is written with `(*)`, and fits whatever parameters and result a function has.
    fits_any_signature: bool,
    attributes: Vec<Attribute>,
    flows: Vec<Flow>,
    activities: Activities,
    /// What it does besides in newlib and in the BSDs' libraries.
    newlib_activities: Activities,
    /// Whether `nobuiltin` and its like switch it off.
    standard: bool,
    /// Whether ISO C leaves its names to the program.
    unreserved: bool,
    /// Symbols whose presence in a module switches it off.
    unless: Vec<String>,
    /// The number of the summary that it is from. It then has only attributes: the outline tells the rest.
    summary: Option<usize>,
}

impl Models {
    /// The models that come with Attrium.
    pub fn builtin() -> Self {
        static PARSED: OnceLock<Models> = OnceLock::new();
        if let Some(models) = PARSED.get() {
            return models.clone();
        }
        // Not under the lock: a thread that waits for rayon may take up a task that comes here too.
        let parse =
            |&(file, text): &(&str, &str)| parse::parse(file, text).expect("a test parses the tables");
        let mut models = Self::none();
        // From outside a pool this would start the global one, which is the caller's to set up.
        let tables: Vec<_> = match rayon::current_thread_index() {
            Some(_) => BUILTIN.par_iter().map(meter::each(parse)).collect(),
            None => BUILTIN.iter().map(parse).collect(),
        };
        tables.into_iter().for_each(|table| models.take(table));
        (models.builtin_count, models.builtin_note_count) = (models.models.len(), models.notes.len());
        PARSED.get_or_init(|| models).clone()
    }

    /// An empty table.
    pub fn none() -> Self {
        let (models, index, notes, note_index, summaries, alike) = Default::default();
        Self { models, builtin_count: 0, index, notes, builtin_note_count: 0, note_index, summaries, alike }
    }

    /// Adds the models in `text`, which take precedence over earlier ones. On an error it adds none.
    pub fn add(&mut self, file: &str, text: &str) -> Result<(), ModelError> {
        parse::parse(file, text).map(|parsed| self.take(parsed))
    }

    fn take(&mut self, mut parsed: parse::Parsed) {
        fn append<T>(table: &mut Vec<T>, index: &mut Arc<Index>, entries: Vec<(Vec<String>, impl Into<T>)>) {
            let (names, entries): (Vec<_>, Vec<_>) = entries.into_iter().unzip();
            let numbered = names.into_iter().zip(table.len()..);
            Arc::make_mut(index)
                .extend(numbered.flat_map(|(names, entry)| names.into_iter().map(move |name| (name, entry))));
            table.extend(entries.into_iter().map(Into::into));
        }
        if let Some(summary) = parsed.summary {
            if self.summaries_like(&summary).any(|known| known.is_same(&summary)) {
                return;
            }
            let number = self.summaries.len();
            parsed.models.iter_mut().for_each(|entry| entry.1.summary = Some(number));
            parsed.notes.extend(summary.stacks.iter().map(|stack| {
                let note = Note::SummarisedStack(stack.bytes.into(), number, stack.leaves_out_exits);
                (vec![String::from_utf8_lossy(&stack.name).into()], note)
            }));
            Arc::make_mut(&mut self.alike).entry(summary.likeness()).or_default().push(number);
            self.summaries.push(Arc::new(summary));
        }
        append(&mut self.models, &mut self.index, parsed.models);
        append(&mut self.notes, &mut self.note_index, parsed.notes);
    }

    /// The summaries among the files, in the order that they were added.
    #[doc(hidden)]
    pub fn summaries(&self) -> &[Arc<Summary>] {
        &self.summaries
    }

    /// Those that are of the same library as `summary`.
    #[doc(hidden)]
    pub fn summaries_like(&self, summary: &Summary) -> impl Iterator<Item = &Summary> {
        let numbers = self.alike.get(&summary.likeness()).into_iter().flatten();
        numbers.map(|&number| &*self.summaries[number]).filter(|known| known.is_like(summary))
    }

    /// Whether a model has this name.
    pub fn has(&self, name: &[u8]) -> bool {
        self.index.get(name).next().is_some()
    }

    /// What the allocator of this name does, even where a program defines it.
    pub fn of_allocator(&self, name: &[u8]) -> Option<Activities> {
        let is_allocator = |model: &Model| {
            let makes = |flow: &Flow| matches!(flow, Flow::ReturnsNew { .. } | Flow::Reallocates(_));
            model.flows.iter().any(makes)
                || (model.activities.contains(Activities::FREE)
                    && model.flows == [Flow::Inspects(0)]
                    && !model.activities.contains(Activities::ALLOCATE))
        };
        self.find(name, is_allocator).map(|model| model.activities)
    }

    /// Takes it that the program follows no pointer inside a lock, so that locking one does not let out the object
    /// around it.
    pub fn hide_lock_state(&mut self) {
        let is_of_locks = |model: &&mut Arc<Model>| model.standard && model.is_of_locks;
        for model in self.models.iter_mut().filter(is_of_locks).map(Arc::make_mut) {
            model.flows = (0..model.params.len() as u32).map(Flow::Locks).collect();
        }
    }

    /// The last model of this name that `fits`.
    fn find(&self, name: &[u8], fits: impl Fn(&Model) -> bool) -> Option<&Arc<Model>> {
        self.index.get(name).filter(|&index| fits(&self.models[index])).max().map(|index| &self.models[index])
    }

    /// The user's last model of a declared function, if none of the user's models of it has its signature.
    fn misfit(&self, module: &Module, function: GlobalId) -> Option<&Model> {
        module[function].function().filter(|function| function.body.is_none())?;
        let own = || self.index.get(module.name(function)).filter(|&index| index >= self.builtin_count);
        let last = own().max().filter(|_| !own().any(|index| self.models[index].fits(module, function)))?;
        Some(&self.models[last])
    }

    /// The user's models that name a function which `module` declares, and are left unused for their signature.
    pub fn misfits(&self, module: &Module) -> Vec<ModelError> {
        let describe = |function| {
            let (file, line) = &self.misfit(module, function)?.place;
            let name = module.display_name(function);
            let message = format!(
                "the model of `{name}` is not used: its signature does not fit the program's declaration"
            );
            Some(ModelError { file: file.to_string(), line: *line, column: 1, message })
        };
        module.globals.keys().filter_map(describe).collect()
    }
}
