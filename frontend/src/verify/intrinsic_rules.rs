//! The rules of single intrinsics that no signature can state. Those of one target are not checked.

mod frames;
mod numbers;
mod vectors;

use attrium_ir::{
    AttrKind, Call, ConstantKind, InstId, MdOperand, MdRef, Op, Release, ThreadLocal, TypeId, Value,
};

use super::{Check, Definition, fault, within};
use crate::placement::{Place, may_stand};

/// A call that has the signature of its intrinsic.
struct Site<'a, 'module> {
    definition: &'a Definition<'module>,
    id: InstId,
    call: &'a Call<'a>,
    args: &'a [Value],
    result: TypeId,
}

impl<'module> std::ops::Deref for Site<'_, 'module> {
    type Target = Definition<'module>;

    fn deref(&self) -> &Definition<'module> {
        self.definition
    }
}

impl Definition<'_> {
    /// The call has the signature of the intrinsic `name`.
    pub(super) fn own_rules(&self, name: &str, id: InstId, call: &Call<'_>) -> Check {
        let site = Site { definition: self, id, call, args: call.args, result: self.body[id].ty };
        let name = name.strip_prefix("experimental.").unwrap_or(name);
        match name.split_once('.') {
            Some(("lifetime", _)) => site.lifetime(),
            Some(("constrained", operation)) => site.constrained(operation),
            Some(("vector", operation)) => site.vector(operation),
            Some(("vp", operation)) => site.predicated(operation),
            Some(("matrix", operation)) => site.matrix(operation),
            _ => site.memory(name).and_then(|()| site.numbers(name)).and_then(|()| site.frame(name)),
        }
    }
}

impl Site<'_, '_> {
    fn arg_type(&self, position: usize) -> TypeId {
        self.type_of(self.args[position])
    }

    /// An argument that is `immarg`.
    fn immediate(&self, position: usize) -> u64 {
        self.pools.as_unsigned(self.args[position]).unwrap_or_default()
    }

    fn at_most(&self, position: usize, limit: u64) -> Check {
        let value = self.immediate(position);
        ensure!(value <= limit, "argument {position}: expected a constant up to {limit}, got {value}");
        Ok(())
    }

    /// An argument that is a node or a string.
    fn metadata(&self, position: usize) -> Option<&MdRef> {
        match self.body.md_operand(self.args[position].as_metadata()?) {
            MdOperand::Ref(reference) => Some(reference),
            _ => None,
        }
    }

    /// Checks that an argument is one of these strings.
    fn one_of(&self, position: usize, choices: &[&str]) -> Check {
        let text = self.text(self.metadata(position));
        ensure!(
            choices.iter().any(|choice| Some(choice.as_bytes()) == text),
            "argument {position}: expected one of !\"{}\"",
            choices.join("\", !\"")
        );
        Ok(())
    }

    /// The operation that defines `value`.
    fn op_of(&self, value: Value) -> Option<Op> {
        value.as_inst().map(|inst| self.body[inst].op)
    }

    fn lifetime(&self) -> Check {
        // LLVM 23's slot for targets whose pointers are not numbers.
        let is_structured = || {
            let callee = self.args[0].as_inst().and_then(|slot| self.body.call(slot)?.callee.as_global());
            callee.is_some_and(|id| self.module.name(id).starts_with(b"llvm.structured.alloca"))
        };
        ensure!(
            matches!(self.op_of(self.args[0]), Some(Op::Alloca { .. }))
                || self.pools.constant_kind(self.args[0]) == Some(ConstantKind::Poison)
                || is_structured(),
            "argument 0: expected an alloca or poison"
        );
        Ok(())
    }

    /// The intrinsics for memory and pointers, and for what may be assumed of them.
    fn memory(&self, name: &str) -> Check {
        let (pools, args, result) = (self.pools, self.args, self.result);
        let attributes = |position| pools.param_attrs(self.call.info.attributes, position);
        match name {
            "assume" => {
                for (tag, operands) in self.call.bundles() {
                    ensure!(
                        pools.as_unsigned(args[0]) == Some(1),
                        "argument 0: expected true, since it has bundles"
                    );
                    let tag = pools.bytes(tag);
                    if tag == b"ignore" {
                        // LLVM looks no further.
                        break;
                    }
                    within(self.assumption(tag, operands), format_args!("\"{}\"", tag.escape_ascii()))?;
                }
            }
            "prefetch" => {
                [(1, 1), (2, 3), (3, 1)].into_iter().try_for_each(|(at, limit)| self.at_most(at, limit))?
            }
            "threadlocal.address" => ensure!(
                args[0].as_global().is_some_and(|id| self.module[id].thread_local != ThreadLocal::No),
                "argument 0: expected a thread-local global"
            ),
            "thread.pointer" => {
                self.expect(
                    "return value",
                    pools.ptr_type(self.module.layout.globals_address_space),
                    result,
                )?;
            }
            "ptrmask" => {
                let space = pools.address_space(self.shape(result).0);
                self.expect_that("argument 0", space.is_some(), "a pointer or a vector of pointers", result)?;
                let mask = pools.int_type(self.module.layout.index_bits(space.unwrap_or_default()));
                self.expect("argument 1", self.shaped(mask, self.shape(result).1), self.arg_type(1))?;
            }
            "invariant.start" => {
                ensure!(pools.as_signed(args[0]) >= Some(-1), "argument 0: expected a size, or -1");
            }
            "noalias.scope.decl" => {
                let list = self.metadata(0).and_then(|&list| self.operands_of(list));
                ensure!(
                    matches!(list, Some([scope]) if scope.as_node().is_some()),
                    "argument 0: expected a list of one scope"
                );
            }
            "memset.pattern" => self.expect_sized("argument 1", self.arg_type(1))?,
            "memcpy.element.unordered.atomic"
            | "memmove.element.unordered.atomic"
            | "memset.element.unordered.atomic" => {
                let size = self.immediate(3);
                ensure!(size.is_power_of_two(), "argument 3: expected a power of two, got {size}");
                for position in (0..2).filter(|&position| pools.is_pointer(self.arg_type(position))) {
                    let align = attributes(position).int(AttrKind::Alignment);
                    ensure!(
                        align >= Some(size),
                        "argument {position}: expected an alignment of {size} or more"
                    );
                }
            }
            "preserve.array.access.index" | "preserve.struct.access.index" => {
                ensure!(attributes(0).has(AttrKind::ElementType), "argument 0: it needs elementtype");
            }
            "reloc.none" => ensure!(self.text(self.metadata(0)).is_some(), "argument 0: expected a string"),
            _ => {}
        }
        Ok(())
    }

    /// One bundle of an `llvm.assume`.
    fn assumption(&self, tag: &[u8], operands: &[Value]) -> Check {
        use AttrKind::{Alignment, Dereferenceable};
        let is_pointer = |value: &Value| self.pools.is_pointer(self.type_of(*value));
        let is_integer = |value: &Value| self.pools.int_bits(self.type_of(*value)).is_some();
        let is_number = |value: &Value| {
            matches!(self.pools.constant_kind(*value), Some(ConstantKind::Int(_) | ConstantKind::WideInt(_)))
        };
        let kind = str::from_utf8(tag).ok().and_then(AttrKind::from_keyword);
        let valid = match (kind, operands) {
            _ if tag == b"separate_storage" => operands.len() == 2 && operands.iter().all(is_pointer),
            (None, _) => return Err(fault(format_args!("expected the name of an attribute"))),
            (Some(Alignment), [pointer, numbers @ ..]) => {
                is_pointer(pointer) && matches!(numbers.len(), 1 | 2) && numbers.iter().all(is_integer)
            }
            (Some(Dereferenceable), [pointer, size]) => is_pointer(pointer) && is_integer(size),
            (Some(AttrKind::DereferenceableOrNull), [pointer, size])
                if self.module.release >= Release::Llvm23 =>
            {
                is_pointer(pointer) && is_integer(size)
            }
            (Some(kind), _) if kind.takes_int() => matches!(operands, [_, number] if is_number(number)),
            (Some(kind), _) => operands.len() == usize::from(may_stand(kind, Place::Argument)),
        };
        ensure!(valid, "the bundle has the wrong operands");
        Ok(())
    }
}
