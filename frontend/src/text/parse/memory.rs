//! The instructions that allocate, access or order memory.

use attrium_ir::{Access, Align, AtomicOrdering, Flags, Op, RmwOp, StructBody, SyncScope, Type, TypeId};

use super::Parser;
use super::cursor::{Result, ensure, fault};
use crate::limits::MAX_SYNC_SCOPES;

impl Parser<'_, '_> {
    /// Fills in the details of `op`, and returns the type of its result.
    pub fn memory_instruction(&mut self, op: &mut Op, flags: &mut Flags, start: usize) -> Result<TypeId> {
        let atomic = matches!(op, Op::Load(_) | Op::Store(_)) && self.eat_word("atomic");
        if atomic {
            *flags |= self.flags(*op);
        }
        Ok(match op {
            Op::Load(access) => {
                let ty = self.ty()?;
                self.expect(b',')?;
                self.address()?;
                *access = self.plain_access(atomic, ty, start)?;
                ty
            }
            Op::Store(access) => {
                let ty = self.operand()?;
                self.expect(b',')?;
                self.address()?;
                *access = self.plain_access(atomic, ty, start)?;
                TypeId::VOID
            }
            Op::CmpXchg(access, failure) => {
                self.address()?;
                let (ty, new) = (self.next_operand()?, self.next_operand()?);
                if new != ty {
                    return Err(self.mismatch(start, "the new value", new, ty));
                }
                (access.scope, access.ordering, *failure) =
                    (self.sync_scope()?, self.ordering()?, self.ordering()?);
                access.align = self.atomic_alignment(ty, start)?;
                self.intern_type(Type::Struct(StructBody { fields: [ty, TypeId::I1].into(), packed: false }))
            }
            Op::AtomicRmw(operation, access) => {
                *operation = self.keyword(RmwOp::from_keyword, "an atomic operation, such as 'add'")?;
                if *operation >= RmwOp::FMaximumNum || flags.contains(Flags::ELEMENTWISE) {
                    self.needs_llvm_23();
                }
                self.address()?;
                let ty = self.next_operand()?;
                (access.scope, access.ordering) = (self.sync_scope()?, self.ordering()?);
                access.align = self.atomic_alignment(ty, start)?;
                ty
            }
            Op::Fence(ordering, scope) => {
                (*scope, *ordering) = (self.sync_scope()?, self.ordering()?);
                TypeId::VOID
            }
            _ => self.alloca(op)?,
        })
    }

    fn address(&mut self) -> Result<()> {
        let (start, ty) = (self.at, self.operand()?);
        ensure(self.pools.is_pointer(ty), start, "expected a pointer")
    }

    fn alloca(&mut self, op: &mut Op) -> Result<TypeId> {
        let allocated = self.parameter_type()?;
        let (mut align, mut space) = (None, None);
        while self.eat_operand_comma() {
            if align.is_none() && self.eat_word("align") {
                align = Some(self.alignment()?);
            } else if space.is_none() && self.at_word("addrspace") {
                space = self.address_space()?;
            } else {
                let start = self.at;
                ensure(
                    self.operands.is_empty() && align.is_none() && space.is_none(),
                    start,
                    "expected an attachment",
                )?;
                let ty = self.operand()?;
                ensure(
                    self.pools.int_bits(ty).is_some(),
                    start,
                    "the number of elements must be an integer",
                )?;
            }
        }
        if self.operands.is_empty() {
            self.operands.push(self.pools.int(TypeId::I32, 1));
        }
        let align = align.unwrap_or_else(|| self.scope.module.layout.preferred_align(self.pools, allocated));
        *op = Op::Alloca { allocated, align };
        Ok(self.pointer_type(space.unwrap_or(0)))
    }

    /// An optional `, align N`.
    #[inline]
    fn written_alignment(&mut self) -> Result<Option<Align>> {
        if !self.eat_operand_comma() {
            return Ok(None);
        }
        self.expect_word("align")?;
        self.alignment().map(Some)
    }

    fn plain_access(&mut self, atomic: bool, ty: TypeId, start: usize) -> Result<Access> {
        let (scope, ordering) = if atomic {
            (self.sync_scope()?, self.ordering()?)
        } else {
            (SyncScope::SYSTEM, AtomicOrdering::NotAtomic)
        };
        let align = self.written_alignment()?;
        ensure(align.is_some() || !atomic, start, "an atomic load or store needs an alignment")?;
        let align = align.unwrap_or_else(|| self.scope.module.layout.abi_align(self.pools, ty));
        Ok(Access { align, ordering, scope })
    }

    /// The alignment that is written, or else the size of `ty`.
    fn atomic_alignment(&mut self, ty: TypeId, start: usize) -> Result<Align> {
        let natural =
            |parser: &Self| Align::from_bytes(parser.scope.module.layout.store_size(parser.pools, ty)?);
        let align = self.written_alignment()?.or_else(|| natural(self));
        align.ok_or_else(|| fault(start, "the size of an atomic operand must be a power of two"))
    }

    fn ordering(&mut self) -> Result<AtomicOrdering> {
        self.keyword(AtomicOrdering::from_keyword, "an ordering, such as 'seq_cst'")
    }

    /// An optional `syncscope("name")`, numbered within the batch.
    fn sync_scope(&mut self) -> Result<SyncScope> {
        let start = self.at;
        if !self.eat_word("syncscope") {
            return Ok(SyncScope::SYSTEM);
        }
        self.expect(b'(')?;
        let name = self.symbol()?;
        self.expect(b')')?;
        super::batch::intern_scope(&mut self.batch.sync_scopes, name).ok_or_else(|| {
            fault(start, format_args!("a module can have only {MAX_SYNC_SCOPES} synchronisation scopes"))
        })
    }
}
