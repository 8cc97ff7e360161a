//! The result of a solve.

use std::sync::OnceLock;

use attrium_answers::{Names, Pattern};
use attrium_attributes::{Queries, Solved};
use attrium_engine::lattice::Meet;
use attrium_ir::{GlobalId, Module};
use attrium_library::facts::ModuleFacts;
use attrium_library::{Error, Options, in_pool};
use attrium_program::Contracts;

use crate::{Analysis, Function, Inductive, Solution, ValueAnalysis, ValueSolution, Variable};

/// A program, and what is proved of it. A fact holds in every execution that has no undefined behaviour.
///
/// It hands out handles, which lead to each other and cost nothing to copy: a [`Function`] has its callers and
/// callees, its [`Block`](crate::Block)s and its [`Loop`](crate::Loop)s, and a [`Value`](crate::Value) has its type and its users.
///
/// ```
/// use attrium::ir::{Op, Type};
/// use attrium::{Options, Program};
///
/// let program = Program::from_bytes("poll.ll", "
///     @ready = global i8 0
///     define internal void @wait() {
///       br label %again
///     again:
///       %flag = load volatile i8, ptr @ready
///       %is_set = trunc i8 %flag to i1
///       br i1 %is_set, label %done, label %again
///     done:
///       ret void
///     }
///     define void @main() {
///       call void @wait()
///       ret void
///     }")?;
/// let facts = program.solve(&Options::default());
/// let load = facts.variables().next().unwrap().users()[0];
/// assert!(matches!((load.op(), load.result().ty()), (Op::Load(_), Type::Int(8))));
/// assert_eq!(load.block().innermost_loop().unwrap().header(), load.block());
/// assert!(load.block().successors().all(|next| load.block().dominates(next)));
/// assert_eq!(load.function().callers()[0].instruction().function().symbol(), "main");
/// # Ok::<(), attrium::Error>(())
/// ```
pub struct Facts<'p> {
    module: &'p Module,
    pub(super) queries: Queries<'p>,
    names: OnceLock<Names>,
}

impl<'p> Facts<'p> {
    pub(super) fn new(module: &'p Module, contracts: &'p Contracts, options: &Options) -> Self {
        let solved = Solved::new(module, contracts, &options.0.clone().for_queries());
        Self { module, queries: Queries::new(solved), names: OnceLock::new() }
    }

    fn names(&self) -> &Names {
        // Not `get_or_init`: while this waits for the pool, its thread may run work that asks again.
        self.names.get().unwrap_or_else(|| {
            let names = in_pool(|| Names::new(self.module));
            self.names.get_or_init(|| names)
        })
    }

    /// Finds the least fixpoint of an analysis, in parallel.
    ///
    /// ```
    /// use attrium::{Analysis, Context, Function, Options, Program};
    ///
    /// struct MayDivide;
    ///
    /// impl Analysis for MayDivide {
    ///     type State = bool;
    ///
    ///     fn update(&self, function: Function<'_>, cx: &Context<'_, bool>) -> bool {
    ///         !function.is_exact()
    ///             || function.instructions().any(|inst| inst.is_live() && inst.opcode().ends_with("div"))
    ///             || function.live_calls().any(|call| cx.of_call(call).unwrap_or(true))
    ///     }
    /// }
    ///
    /// let program = Program::from_bytes("f.ll", "define void @spin() {\n call void @spin()\n ret void\n}")?;
    /// let facts = program.solve(&Options::default());
    /// assert!(!facts.solve(&MayDivide)[facts.function("spin")?]);
    /// # Ok::<(), attrium::Error>(())
    /// ```
    pub fn solve<A: Analysis>(&self, analysis: &A) -> Solution<A::State> {
        // A rule must not wait for the pool, as it would if it were the first to look a function up.
        self.names();
        in_pool(|| self.queries.solved.solve(analysis))
    }

    /// The same for an analysis that assumes nothing around a cycle of calls.
    pub fn solve_inductive<A: Analysis<Inductive, State: Meet>>(&self, analysis: &A) -> Solution<A::State> {
        self.names();
        in_pool(|| self.queries.solved.solve(analysis))
    }

    /// Finds the least fixpoint of an analysis over values, in parallel.
    ///
    /// ```
    /// use attrium::{Instruction, Options, Program, Value, ValueAnalysis};
    ///
    /// struct MayBeOdd;
    ///
    /// impl ValueAnalysis for MayBeOdd {
    ///     type State = bool;
    ///
    ///     fn unknown(&self) -> bool {
    ///         true
    ///     }
    ///
    ///     fn constant(&self, constant: Value<'_>) -> bool {
    ///         constant.as_integer().is_none_or(|number| number % 2 != 0)
    ///     }
    ///
    ///     fn transfer(&self, instruction: Instruction<'_>, operand: impl Fn(usize) -> bool) -> bool {
    ///         match instruction.opcode() {
    ///             "add" | "sub" => operand(0) || operand(1),
    ///             "mul" => operand(0) && operand(1),
    ///             _ => true,
    ///         }
    ///     }
    /// }
    ///
    /// let source = "
    ///     @total = internal global i32 2
    ///     define internal i32 @add(i32 %step) {
    ///       %old = load i32, ptr @total
    ///       %new = add i32 %old, %step
    ///       store i32 %new, ptr @total
    ///       ret i32 %new
    ///     }
    ///     define i32 @main(i32 %n) {
    ///       %slot = alloca i32
    ///       %twice = mul i32 %n, 2
    ///       store i32 %twice, ptr %slot
    ///       %step = load i32, ptr %slot
    ///       %sum = call i32 @add(i32 %step)
    ///       %next = add i32 %sum, 1
    ///       ret i32 %next
    ///     }";
    /// let program = Program::from_bytes("even.ll", source)?;
    /// let facts = program.solve(&Options::default());
    /// let odd = facts.solve_values(&MayBeOdd);
    /// let results: Vec<bool> = facts.function("main")?.instructions().map(|inst| odd.of(inst.result())).collect();
    /// assert_eq!(results[3..6], [false, false, true]);
    /// # Ok::<(), attrium::Error>(())
    /// ```
    pub fn solve_values<'a, A: ValueAnalysis>(&self, analysis: &'a A) -> ValueSolution<'a, A> {
        self.names();
        in_pool(|| self.queries.solved.solve_values(analysis))
    }

    /// The functions that have a body, in the order of the program.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.module.definitions().filter_map(|(id, _)| self.queries.solved.function(id))
    }

    /// The global variables, in the order of the program.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.module.globals.keys().filter_map(|id| self.queries.variable(id))
    }

    /// The handle of the function with this id in [`Self::module`].
    pub fn function_with_id(&self, id: GlobalId) -> Option<Function<'_>> {
        self.module.globals.get(id).and_then(|_| self.queries.solved.function(id))
    }

    /// The program as tables. Each handle has an `id` into them.
    pub fn module(&self) -> &'p Module {
        self.module
    }

    /// The same facts as tables. A clone of them can be read while the program is edited.
    pub fn tables(&self) -> &ModuleFacts {
        self.queries.solved.facts()
    }

    /// The definitions whose symbol or demangled name matches, where `*` and `?` are wildcards.
    ///
    /// # Errors
    /// [`Error::Name`], with near matches, if there is none.
    pub fn matching(&self, pattern: &str) -> Result<Vec<Function<'_>>, Error> {
        let found = Pattern::new(pattern)
            .definitions(self.module, self.names())
            .map_err(|error| Error::Name(error.to_string()))?;
        Ok(found.into_iter().filter_map(|id| self.queries.solved.function(id)).collect())
    }

    /// The function with this symbol, or else the one definition that [matches](Self::matching).
    ///
    /// # Errors
    /// [`Error::Name`] if there is none, or more than one.
    pub fn function(&self, name: &str) -> Result<Function<'_>, Error> {
        let named = self.module.find_global(name).and_then(|id| self.module.direct_callee(id.into()));
        if let Some(function) = named.and_then(|id| self.queries.solved.function(id)) {
            return Ok(function);
        }
        match self.matching(name)?[..] {
            [only] => Ok(only),
            ref many => Err(Error::Name(format!("{} functions match `{}`", many.len(), name.escape_debug()))),
        }
    }
}

impl std::fmt::Debug for Facts<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Facts").field("functions", &self.functions().count()).finish_non_exhaustive()
    }
}
