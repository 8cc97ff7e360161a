//! `attrium_facts`

use std::ffi::c_int;
use std::sync::Arc;

use attrium::ir::GlobalId;
use attrium::{Argument, Attribute, Function, Instruction};

use crate::boundary::{Buffer, Error, Kind, Out, Result, Status, Text, give, needed};
use crate::options::{Options, for_analysis};
use crate::program::{Program, shared};

pub struct Facts {
    /// It borrows from the program, and is dropped first because it stands first.
    facts: attrium::Facts<'static>,
    /// By their numbers in C.
    functions: Vec<GlobalId>,
    _program: Arc<attrium::Program>,
}

#[repr(C)]
struct Functions {
    numbers: Buffer<usize>,
    is_complete: bool,
}

#[repr(C)]
struct FunctionInfo {
    argument_count: usize,
    instruction_count: usize,
    is_called: bool,
}

#[repr(C)]
struct Value {
    function: usize,
    number: usize,
    is_argument: bool,
}

#[repr(C)]
struct Range {
    signed: [i64; 2],
    unsigned: [u64; 2],
}

enum Position<'f> {
    Function(Function<'f>),
    Result(Function<'f>),
    Argument(Argument<'f>),
}

const ATTRIBUTES: [(&str, Attribute); 14] = [
    ("nounwind", Attribute::NoUnwind),
    ("noreturn", Attribute::NoReturn),
    ("willreturn", Attribute::WillReturn),
    ("norecurse", Attribute::NoRecurse),
    ("nosync", Attribute::NoSync),
    ("nofree", Attribute::NoFree),
    ("readnone", Attribute::ReadNone),
    ("readonly", Attribute::ReadOnly),
    ("writeonly", Attribute::WriteOnly),
    ("nocapture", Attribute::NoCapture),
    ("noalias", Attribute::NoAlias),
    ("nonnull", Attribute::NonNull),
    ("noundef", Attribute::NoUndef),
    ("returned", Attribute::Returned),
];

fn exists<T>(found: Option<T>, what: &str, number: impl std::fmt::Display) -> Result<T> {
    found.ok_or_else(|| Error::new(Kind::Usage, format_args!("there is no {what} {number}")))
}

impl Facts {
    fn function(&self, number: usize) -> Result<Function<'_>> {
        exists(self.functions.get(number).and_then(|&id| self.facts.function_with_id(id)), "function", number)
    }

    fn number(&self, function: Function<'_>) -> usize {
        self.functions.partition_point(|&id| id < function.id())
    }

    fn list<'f>(&self, functions: impl Iterator<Item = Function<'f>>, is_complete: bool) -> Functions {
        let mut numbers: Vec<usize> = functions.map(|function| self.number(function)).collect();
        numbers.sort_unstable();
        numbers.dedup();
        Functions { numbers: Buffer::new(numbers), is_complete }
    }

    fn instruction(&self, function: usize, number: usize) -> Result<Instruction<'_>> {
        exists(self.function(function)?.instruction_at(number), "instruction", number)
    }

    fn argument(&self, function: usize, number: usize) -> Result<Argument<'_>> {
        exists(self.function(function)?.arguments().nth(number), "argument", number)
    }

    fn value(&self, Value { function, number, is_argument }: Value) -> Result<attrium::Value<'_>> {
        match is_argument {
            true => self.argument(function, number).map(Argument::value),
            false => self.instruction(function, number).map(Instruction::result),
        }
    }

    fn position(&self, function: usize, position: c_int) -> Result<Position<'_>> {
        match position {
            -1 => self.function(function).map(Position::Function),
            -2 => self.function(function).map(Position::Result),
            _ => self
                .argument(function, exists(position.try_into().ok(), "position", position)?)
                .map(Position::Argument),
        }
    }
}

fn ask<T>(facts: Option<&Facts>, out: Out<'_, T>, answer: impl FnOnce(&Facts) -> Result<T>) -> Status {
    give(out, || answer(needed(facts, "the facts")?))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_solve(
    program: Option<&Program>,
    options: Option<&Options>,
    out: Out<'_, Box<Facts>>,
) -> Status {
    give(out, || {
        let program = shared(program)?.clone();
        // SAFETY: the result keeps the `Arc` for longer than the borrow, and a shared program never moves or changes.
        let facts = unsafe { &*Arc::as_ptr(&program) }.solve(&for_analysis(options));
        let functions =
            facts.module().globals.keys().filter(|&id| facts.function_with_id(id).is_some()).collect();
        Ok(Box::new(Facts { facts, functions, _program: program }))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_facts_free(_: Option<Box<Facts>>) {}

#[unsafe(no_mangle)]
extern "C" fn attrium_functions_free(functions: Option<&mut Functions>) {
    functions.into_iter().for_each(|functions| functions.numbers.clear());
}

#[unsafe(no_mangle)]
extern "C" fn attrium_function_count(facts: Option<&Facts>, out: Out<'_, usize>) -> Status {
    ask(facts, out, |facts| Ok(facts.functions.len()))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_find_function(facts: Option<&Facts>, name: Text, out: Out<'_, usize>) -> Status {
    ask(facts, out, |facts| Ok(facts.number(facts.facts.function(name.get("the name")?)?)))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_function_symbol(
    facts: Option<&Facts>,
    function: usize,
    out: Out<'_, Buffer<u8>>,
) -> Status {
    ask(facts, out, |facts| Ok(Buffer::new(facts.function(function)?.symbol())))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_describe_function(
    facts: Option<&Facts>,
    function: usize,
    out: Out<'_, FunctionInfo>,
) -> Status {
    ask(facts, out, |facts| {
        let function = facts.function(function)?;
        let (argument_count, instruction_count) =
            (function.arguments().count(), function.instructions().count());
        Ok(FunctionInfo { argument_count, instruction_count, is_called: function.is_called() })
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_callees(facts: Option<&Facts>, function: usize, out: Out<'_, Functions>) -> Status {
    ask(facts, out, |facts| {
        let function = facts.function(function)?;
        let callees: Vec<_> = function.live_calls().map(|call| call.callees()).collect();
        let is_complete = function.is_exact() && callees.iter().all(Option::is_some);
        Ok(facts.list(callees.into_iter().flatten().flatten(), is_complete))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_callers(facts: Option<&Facts>, function: usize, out: Out<'_, Functions>) -> Status {
    ask(facts, out, |facts| {
        let function = facts.function(function)?;
        let callers = function.callers().into_iter().map(|call| call.instruction().function());
        Ok(facts.list(callers, !function.has_unknown_callers()))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_has(
    facts: Option<&Facts>,
    function: usize,
    position: c_int,
    name: Text,
    out: Out<'_, bool>,
) -> Status {
    ask(facts, out, |facts| {
        let name = name.get("the attribute")?;
        let unknown = || {
            Error::new(
                Kind::Name,
                format_args!("the attributes are {}", ATTRIBUTES.map(|entry| entry.0).join(", ")),
            )
        };
        let &(_, attribute) = ATTRIBUTES.iter().find(|entry| entry.0 == name).ok_or_else(unknown)?;
        Ok(match facts.position(function, position)? {
            Position::Function(function) => function.has(attribute),
            Position::Result(function) => function.result_has(attribute),
            Position::Argument(argument) => argument.has(attribute),
        })
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_attributes(
    facts: Option<&Facts>,
    function: usize,
    position: c_int,
    out: Out<'_, Buffer<u8>>,
) -> Status {
    ask(facts, out, |facts| {
        let attributes = match facts.position(function, position)? {
            Position::Function(function) => function.attributes(),
            Position::Result(function) => function.result_attributes(),
            Position::Argument(argument) => argument.attributes(),
        };
        Ok(Buffer::new(attributes.join(" ")))
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_instruction_text(
    facts: Option<&Facts>,
    function: usize,
    number: usize,
    out: Out<'_, Buffer<u8>>,
) -> Status {
    ask(facts, out, |facts| Ok(Buffer::new(facts.instruction(function, number)?.to_string().trim())))
}

#[unsafe(no_mangle)]
extern "C" fn attrium_is_live(
    facts: Option<&Facts>,
    function: usize,
    number: usize,
    out: Out<'_, bool>,
) -> Status {
    ask(facts, out, |facts| {
        facts.instruction(function, number).map(|inst| inst.is_live() && inst.function().is_called())
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_range_at(
    facts: Option<&Facts>,
    value: Value,
    number: usize,
    out: Out<'_, Range>,
) -> Status {
    ask(facts, out, |facts| {
        let at = facts.instruction(value.function, number)?;
        let range = facts.facts.range(facts.value(value)?, at);
        let range =
            range.ok_or_else(|| Error::new(Kind::Usage, "the value is no integer of at most 64 bits"))?;
        Ok(Range { signed: range.signed.into_inner().into(), unsigned: range.unsigned.into_inner().into() })
    })
}

#[unsafe(no_mangle)]
extern "C" fn attrium_may_alias(
    facts: Option<&Facts>,
    first: Value,
    second: Value,
    out: Out<'_, bool>,
) -> Status {
    ask(facts, out, |facts| Ok(facts.facts.may_alias(facts.value(first)?, facts.value(second)?)))
}
