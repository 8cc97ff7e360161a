//! What is known of single values and instructions.

use attrium_ir::attributes::ModRef;

use super::facts::Facts;
use crate::{Instruction, Object, Range, Value};

/// An answer about a value holds unless the value is poison. The first question about constants, and the first about
/// pointers, each take a solve of their own.
impl Facts<'_> {
    /// The values that an integer may have whenever the instruction `at`, of the same function, is about to run. The
    /// branches on the way there narrow it. `None` if it is no integer of at most 64 bits.
    ///
    /// ```
    /// let program = attrium::Program::from_bytes("f.ll", "
    ///     define i8 @f(i8 %x) {
    ///       %is_digit = icmp ult i8 %x, 10
    ///       br i1 %is_digit, label %digit, label %other
    ///     digit:
    ///       ret i8 %x
    ///     other:
    ///       ret i8 0
    ///     }")?;
    /// let facts = program.solve(&Default::default());
    /// let f = facts.function("f")?;
    /// let x = f.arguments().next().unwrap().value();
    /// let ranges: Vec<_> = f.instructions().map(|at| facts.range(x, at).unwrap().unsigned).collect();
    /// assert_eq!(ranges, [0..=255, 0..=255, 0..=9, 10..=255]);
    /// # Ok::<(), attrium::Error>(())
    /// ```
    pub fn range(&self, value: Value<'_>, at: Instruction<'_>) -> Option<Range> {
        self.queries.range(value, at)
    }

    /// Whether two integers or pointers are proved to compare so whenever `at` is about to run, unless one is `undef` or
    /// poison. Each question evaluates the function anew, with its small callees.
    pub fn proves(
        &self,
        a: Value<'_>,
        predicate: crate::ir::IntPredicate,
        b: Value<'_>,
        at: Instruction<'_>,
    ) -> bool {
        self.queries.proves(a, predicate, b, at)
    }

    /// The constants that a number or a pointer may be, if they are at most four. A value that is never computed has none.
    pub fn constants<'f>(&self, value: Value<'f>) -> Option<Vec<Value<'f>>> {
        self.queries.constants(value)
    }

    /// All that a pointer may point into; `None` if that is not known. Null points into nothing.
    ///
    /// ```
    /// let program = attrium::Program::from_bytes("f.ll", "
    ///     @hits = internal global i32 0
    ///     @misses = internal global i32 0
    ///     define internal void @reset(ptr %counter) {
    ///       store i32 0, ptr %counter
    ///       ret void
    ///     }
    ///     define i32 @main() {
    ///       call void @reset(ptr @hits)
    ///       %n = load i32, ptr @misses
    ///       ret i32 %n
    ///     }")?;
    /// let facts = program.solve(&Default::default());
    /// let counter = facts.function("reset")?.arguments().next().unwrap().value();
    /// assert_eq!(format!("{:?}", facts.points_to(counter).unwrap()), "[Variable(@hits)]");
    ///
    /// let code: Vec<_> = facts.function("main")?.instructions().collect();
    /// let (reset, misses) = (code[0], code[1].operands()[0]);
    /// assert!(!facts.may_alias(counter, misses));
    /// assert!(facts.may_write(reset, counter) && !facts.may_write(reset, misses));
    /// # Ok::<(), attrium::Error>(())
    /// ```
    pub fn points_to<'f>(&self, pointer: Value<'f>) -> Option<Vec<Object<'f>>> {
        self.queries.points_to(pointer)
    }

    /// False if two pointers never point into the same object. They may be of different functions.
    pub fn may_alias(&self, first: Value<'_>, second: Value<'_>) -> bool {
        self.queries.may_overlap((first, None), (second, None))
    }

    /// False if so many bytes from each of two pointers never overlap, as with two fields of a struct.
    pub fn may_overlap(&self, first: (Value<'_>, u64), second: (Value<'_>, u64)) -> bool {
        self.queries.may_overlap((first.0, Some(first.1)), (second.0, Some(second.1)))
    }

    /// False if an instruction, with all that it calls, never reads the object that `pointer` points into. For a call,
    /// this may take a pass over the code below it.
    pub fn may_read(&self, inst: Instruction<'_>, pointer: Value<'_>) -> bool {
        self.queries.may_access(inst, pointer, ModRef::READ)
    }

    /// Likewise, if it neither writes that object, nor frees it, nor lets another thread's writes be seen.
    pub fn may_write(&self, inst: Instruction<'_>, pointer: Value<'_>) -> bool {
        self.queries.may_access(inst, pointer, ModRef::WRITE)
    }
}
