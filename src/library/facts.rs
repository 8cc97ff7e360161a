//! The result of a solve.

use std::sync::OnceLock;

use attrium_answers::{Names, Pattern};
use attrium_attributes::Solved;
use attrium_engine::lattice::Meet;
use attrium_ir::Module;
use attrium_program::Contracts;

use super::error::Error;
use super::options::Options;
use super::pool::in_pool;
use crate::{Analysis, Function, Inductive, Solution, ValueAnalysis, ValueSolution};

/// A program, and what is proved of it. A fact holds in every execution that has no undefined behaviour.
pub struct Facts<'p> {
    module: &'p Module,
    solved: Solved<'p>,
    names: OnceLock<Names>,
}

impl<'p> Facts<'p> {
    pub(super) fn new(module: &'p Module, contracts: &'p Contracts, options: &Options) -> Self {
        Self { module, solved: Solved::new(module, contracts, &options.0), names: OnceLock::new() }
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
        in_pool(|| self.solved.solve(analysis))
    }

    /// The same for an analysis that assumes nothing around a cycle of calls.
    pub fn solve_inductive<A: Analysis<Inductive, State: Meet>>(&self, analysis: &A) -> Solution<A::State> {
        self.names();
        in_pool(|| self.solved.solve(analysis))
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
        in_pool(|| self.solved.solve_values(analysis))
    }

    /// The functions that have a body, in the order of the program.
    pub fn functions(&self) -> impl Iterator<Item = Function<'_>> {
        self.module.definitions().filter_map(|(id, _)| self.solved.function(id))
    }

    /// The definitions whose symbol or demangled name matches, where `*` and `?` are wildcards.
    ///
    /// # Errors
    /// [`Error::Name`], with near matches, if there is none.
    pub fn matching(&self, pattern: &str) -> Result<Vec<Function<'_>>, Error> {
        let found = Pattern::new(pattern)
            .definitions(self.module, self.names())
            .map_err(|error| Error::Name(error.to_string()))?;
        Ok(found.into_iter().filter_map(|id| self.solved.function(id)).collect())
    }

    /// The function with this symbol, or else the one definition that [matches](Self::matching).
    ///
    /// # Errors
    /// [`Error::Name`] if there is none, or more than one.
    pub fn function(&self, name: &str) -> Result<Function<'_>, Error> {
        let named = self.module.find_global(name).and_then(|id| self.module.direct_callee(id.into()));
        if let Some(function) = named.and_then(|id| self.solved.function(id)) {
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
