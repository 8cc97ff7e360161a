//! Checks that a module is valid LLVM IR, so that the analyses need not.
//!
//! It assumes only what the readers guarantee: well-formed types, ids in range and the right number
//! of operands. `docs/reference/verify.md` lists where its verdict differs from that of LLVM 22. Debug info
//! is not checked: to LLVM, broken debug info is no error.
//!
//! Globals are checked in parallel. Each reports its own first fault, and that of each instruction.

/// Returns the formatted message as the error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err($crate::verify::fault(format_args!($($message)+)));
        }
    };
}

mod assembly;
mod attributes;
mod calls;
mod constants;
mod conventions;
mod exceptions;
mod flow;
mod globals;
mod instructions;
mod intrinsic_rules;
mod intrinsics;
mod metadata;
mod mismatch;
mod module_metadata;
mod types;

use std::cell::OnceCell;
use std::fmt;

use attrium_engine::meter;
use attrium_ir::{AttrListId, Body, EntityRef, GlobalId, InstId, Module, Pools, TypeId, Value};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

pub(crate) use attributes::fits_type;

use crate::intrinsics::Mismatch;
use crate::text::{FunctionSpeller, Speller};

/// One broken rule. It displays as its message.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Violation {
    /// The global that breaks it; `None` if the module as a whole does.
    pub global: Option<GlobalId>,
    /// The instruction in that global's body that breaks it, if one does.
    pub inst: Option<InstId>,
    /// What is wrong, in one line.
    pub message: String,
    /// How to put it right, where there is just one way.
    pub hint: Option<String>,
    /// What is wrong with the declaration, if it is an intrinsic's and its type is wrong.
    pub mismatch: Option<Mismatch>,
}

impl Violation {
    fn new(global: Option<GlobalId>, inst: Option<InstId>, message: Fault) -> Self {
        Self { global, inst, message: message.into(), hint: None, mismatch: None }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Everything that is wrong with an [upgraded](crate::upgrade) module, in the order of its globals and
/// their instructions. The result is the same for any number of threads.
pub fn verify(module: &Module) -> Vec<Violation> {
    let triple = module.pools.bytes(module.triple);
    let context = Context {
        module,
        pools: &module.pools,
        speller: Speller::new(module),
        types: types::Traits::new(&module.pools),
        intrinsics: intrinsics::Declarations::new(module),
        is_amdgpu: ["amdgcn", "r600"].iter().any(|arch| triple.starts_with(arch.as_bytes())),
    };
    let check = |worker: &mut Worker, index| context.global_and_body(worker, GlobalId::new(index));
    let of_globals = || {
        let globals = (0..module.globals.len()).into_par_iter();
        globals.map_init(Worker::default, meter::each_with(check)).flatten_iter().collect::<Vec<Violation>>()
    };
    let of_module = || [context.module_flags(), context.named_lists(), context.trip_counts()];
    let (checks, mut violations) = meter::join(of_module, of_globals);
    violations.extend(context.called_mismatches());
    violations.extend(context.duplicate_names());
    violations.extend(context.alias_cycles());
    violations.sort_by_key(|violation| violation.global);
    violations.extend(checks.into_iter().filter_map(|check| Some(Violation::new(None, None, check.err()?))));
    violations
}

/// Boxed, so that a check that passes returns in registers.
type Fault = Box<str>;
type Check<T = ()> = Result<T, Fault>;

#[cold]
#[inline(never)]
fn fault(message: fmt::Arguments<'_>) -> Fault {
    message.to_string().into()
}

/// Says in which part a fault lies.
fn within<T>(check: Check<T>, part: impl fmt::Display) -> Check<T> {
    check.map_err(|inner| fault(format_args!("{part}: {inner}")))
}

/// What all threads share.
struct Context<'a> {
    module: &'a Module,
    pools: &'a Pools,
    speller: Speller<'a>,
    types: types::Traits,
    intrinsics: intrinsics::Declarations,
    is_amdgpu: bool,
}

/// What one thread remembers. Only successes, so that no message depends on who checked what before.
#[derive(Default)]
struct Worker {
    valid_constants: FxHashSet<Value>,
    /// Attribute lists, each with the type of a call that had it.
    valid_call_attributes: FxHashSet<(AttrListId, TypeId)>,
    /// The same for functions.
    valid_function_attributes: FxHashSet<(AttrListId, TypeId)>,
    scratch: Vec<(Value, Value)>,
}

/// One function definition.
struct Definition<'a> {
    context: &'a Context<'a>,
    id: GlobalId,
    body: &'a Body,
    flow: flow::Flow,
    locals: OnceCell<Option<FunctionSpeller<'a, 'a>>>,
}

impl<'a> std::ops::Deref for Definition<'a> {
    type Target = Context<'a>;

    fn deref(&self) -> &Context<'a> {
        self.context
    }
}

impl Context<'_> {
    fn global_and_body(&self, worker: &mut Worker, id: GlobalId) -> Vec<Violation> {
        self.module.prefetch_after(id);
        let own = self.global(worker, id).err();
        let mut violations = Vec::from_iter(own.map(|fault| Violation::new(Some(id), None, fault)));
        let Some(body) = self.module[id].body() else { return violations };
        let definition =
            Definition { context: self, id, body, flow: flow::Flow::new(body), locals: OnceCell::new() };
        let mut report = |inst, fault| {
            let fault = self::fault(format_args!("{}: {fault}", body[inst].op.keyword()));
            violations.push(Violation::new(Some(id), Some(inst), fault));
        };
        let mut attachments = body.all_attachments();
        for block in body.blocks() {
            for inst in body.block_insts(block) {
                let mut result = definition.instruction(worker, block, inst);
                while let Some((_, attachment)) = attachments.first().filter(|first| first.0 == inst) {
                    result = result.and_then(|()| definition.attachment(inst, *attachment));
                    attachments = &attachments[1..];
                }
                if let Err(fault) = result {
                    report(inst, fault);
                }
            }
        }
        violations
    }

    /// A global's name with its `@`, safe to print.
    fn name(&self, id: GlobalId) -> String {
        self.speller.constant(id)
    }
}

impl Definition<'_> {
    #[inline]
    fn type_of(&self, value: Value) -> TypeId {
        self.module.type_of(self.body, value)
    }

    /// A local value or label as the text spells it.
    #[cold]
    fn local(&self, value: impl Into<Value>) -> String {
        let speller = self.locals.get_or_init(|| self.context.speller.function(self.id));
        speller.as_ref().map(|speller| speller.operand(value)).unwrap_or_default()
    }
}
