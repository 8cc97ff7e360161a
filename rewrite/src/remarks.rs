//! The names of the rewrites, and the record of what each did and where.

use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use attrium::ir::metadata::{Field, Node};
use attrium::ir::{GlobalId, InstId, MdKind, Module};

macro_rules! rewrites {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        /// One kind of rewrite.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Rewrite {
            $($(#[$doc])* $variant,)*
        }

        impl Rewrite {
            /// Every kind.
            pub const ALL: &'static [Self] = &[$(Self::$variant),*];

            /// Its name on the command line.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

rewrites! {
    /// Replaces a value that is constant.
    Constants = "constants",
    /// Removes blocks and edges that never run.
    DeadBlocks = "dead-blocks",
    /// Adds `nuw`, `nsw` and `inbounds`.
    Flags = "flags",
    /// Removes a call that does nothing but compute an unused result.
    DeadCalls = "dead-calls",
    /// Removes a store to memory that is never read.
    DeadStores = "dead-stores",
    /// Removes unused functions and variables, and empties functions that are never called.
    DeadGlobals = "dead-globals",
    /// Turns an `invoke` that cannot unwind into a call.
    Invokes = "invokes",
    /// Makes an indirect call with one or a few targets direct.
    DirectCalls = "direct-calls",
    /// Removes unused arguments and results.
    UnusedArguments = "unused-arguments",
    /// Passes by value what is only read through a pointer.
    ByValue = "by-value",
    /// Moves a heap allocation to the stack.
    HeapToStack = "heap-to-stack",
    /// Marks a variable that is never written `constant`.
    ConstantGlobals = "constant-globals",
    /// Clones a function for constant arguments.
    Specialize = "specialize",
    /// Keeps one of several functions with the same code, where small code is asked for.
    Duplicates = "duplicates",
    /// Narrows generic pointers to their address space.
    AddressSpaces = "address-spaces",
    /// Marks the loads from memory that a kernel never writes.
    InvariantLoads = "invariant-loads",
    /// Merges functions that differ only in some constants, where the least code is asked for.
    Similar = "similar",
    /// Moves code that stands in several places into one function, where the least code is asked for.
    Outline = "outline",
    /// Has a function save the registers that its callers would, where the least code is asked for.
    Conventions = "conventions",
    /// Marks the accesses that AddressSanitizer or ThreadSanitizer need not check.
    SafeAccesses = "safe-accesses",
}

impl std::str::FromStr for Rewrite {
    /// A sentence that lists the names.
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names: Vec<&str> = Self::ALL.iter().map(|rewrite| rewrite.name()).collect();
        let position = names.iter().position(|known| *known == name);
        position.map(|at| Self::ALL[at]).ok_or_else(|| format!("the rewrites are {}", names.join(", ")))
    }
}

/// One thing that a rewrite did. It displays as one line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Remark {
    /// The name of the function or variable, without `@`.
    pub symbol: String,
    /// The source file and line, if there is debug info.
    pub source: Option<(String, u32)>,
    /// The rewrite.
    pub rewrite: Rewrite,
    /// What it did.
    pub message: String,
}

impl fmt::Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = self.source.as_ref().map(|(file, line)| format!("{file}:{line}: ")).unwrap_or_default();
        let line = format!("{place}@{}: {} [{}]", self.symbol, self.message, self.rewrite.name());
        // A symbol may contain any bytes, control characters too.
        line.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") }
        })
    }
}

/// Counts what the rewrites do, from any thread, and words it if that is wanted.
#[derive(Default)]
pub(crate) struct Log {
    counts: [AtomicUsize; Rewrite::ALL.len()],
    remarks: Option<Mutex<Vec<Remark>>>,
}

fn source(module: &Module, node: Node<'_>) -> Option<(String, u32)> {
    let scope = node
        .node(Field::File)
        .map_or_else(|| Some(module.metadata.node(node.node(Field::Scope)?)), |_| Some(node))?;
    let name = module.metadata.node(scope.node(Field::File)?).string(Field::Filename);
    Some((String::from_utf8_lossy(module.pools.bytes(name)).into(), node.number(Field::Line) as u32))
}

impl Log {
    pub fn new(words_remarks: bool) -> Self {
        Self { remarks: words_remarks.then(Mutex::default), ..Self::default() }
    }

    /// The number of changes so far.
    pub fn total(&self) -> usize {
        self.counts.iter().map(|count| count.load(Ordering::Relaxed)).sum()
    }

    /// The same for one kind.
    pub fn count(&self, rewrite: Rewrite) -> usize {
        self.counts[rewrite as usize].load(Ordering::Relaxed)
    }

    pub fn finish(self) -> (Vec<(Rewrite, usize)>, Vec<Remark>) {
        let mut remarks = self.remarks.and_then(|remarks| remarks.into_inner().ok()).unwrap_or_default();
        remarks.sort();
        (Rewrite::ALL.iter().copied().zip(self.counts.map(AtomicUsize::into_inner)).collect(), remarks)
    }

    fn record(
        &self,
        module: &Module,
        rewrite: Rewrite,
        id: GlobalId,
        inst: Option<InstId>,
        message: impl FnOnce() -> String,
    ) {
        self.counts[rewrite as usize].fetch_add(1, Ordering::Relaxed);
        let Some(remarks) = &self.remarks else { return };
        let exact = inst.zip(module[id].body()).and_then(|(inst, body)| body.location(inst).as_node());
        let own = module[id].attachments.iter().find(|each| each.kind == MdKind::DBG).map(|each| each.node);
        let node = exact.or(own).map(|node| module.metadata.node(node));
        let node =
            node.map(|node| node.node(Field::Var).map_or(node, |variable| module.metadata.node(variable)));
        let source = node.and_then(|node| source(module, node));
        let remark = Remark { symbol: module.display_name(id).into(), source, rewrite, message: message() };
        remarks.lock().expect("no thread panics while it pushes").push(remark);
    }

    /// Notes a change to a global as a whole.
    pub fn note(&self, module: &Module, rewrite: Rewrite, id: GlobalId, message: impl FnOnce() -> String) {
        self.record(module, rewrite, id, None, message);
    }

    /// Notes a change to an instruction of the body that `function` has in `module`.
    pub fn note_at(
        &self,
        module: &Module,
        rewrite: Rewrite,
        function: GlobalId,
        inst: InstId,
        message: impl FnOnce() -> String,
    ) {
        self.record(module, rewrite, function, Some(inst), message);
    }
}
