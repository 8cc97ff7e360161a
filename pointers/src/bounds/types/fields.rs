//! Which member of which struct an access is to, by its tag for alias analysis or else by the IR's struct types.

use attrium_ir::{
    ConstantKind, EntityRef, GlobalId, InstId, MdId, MdKind, MdRef, Module, Op, Symbol, Through, Type,
    TypeId, Value,
};
use attrium_program::View;
use attrium_program::initializers::element;
use rustc_hash::FxHashSet;

use crate::program::Program;
use crate::shape::{Part, is_word};

/// How deep structs are nested, at most.
const MAX_DEPTH: usize = 64;

/// How many uses of a pointer are looked at, to tell what it points to.
const MAX_USERS: usize = 64;

/// Where a member lies in the innermost struct around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Position {
    offset: u64,
    /// A bit for each word before it that is known to be a pointer.
    pointers: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Field {
    /// It may be any field.
    Unknown,
    /// It is no member of a struct, and no variable: an element of an array, say.
    Elsewhere,
    /// A variable that is one pointer.
    Variable(GlobalId),
    /// A member of the struct with this name in the source.
    Named(Symbol, Position),
    /// A member of a struct with this layout. Names do not count, since linking merges the types of equal layout.
    Laid(TypeId, Position),
    /// A member of some struct.
    At(Position),
    /// A member at this offset from the start of some struct, perhaps in another that is nested there.
    Inside(u64),
}

pub(super) struct Fields<'a> {
    program: &'a Program<'a>,
    module: &'a Module,
    /// Whether fields go by their tags. Optimised code keeps those, and not the struct types.
    uses_tags: bool,
    /// The layouts of the structs that some other struct has after its start.
    nested: FxHashSet<TypeId>,
}

impl<'a> Fields<'a> {
    pub fn new(program: &'a Program<'a>, live: &[GlobalId]) -> Self {
        let mut fields =
            Self { program, module: program.module, uses_tags: true, nested: FxHashSet::default() };
        let attachments =
            live.iter().filter_map(|&id| program.module[id].body()).flat_map(|body| body.all_attachments());
        let mut tags = attachments.filter(|entry| entry.1.kind == MdKind::TBAA);
        fields.uses_tags = tags.any(|entry| matches!(fields.of_tag(entry.1.node), Some(Field::Named(..))));
        let pools = &program.module.pools;
        let bodies = (0..pools.type_count()).filter_map(|ty| pools.struct_body(TypeId::new(ty)));
        let mut pending: Vec<TypeId> = bodies.flat_map(|body| body.fields.iter().skip(1).copied()).collect();
        while let Some(ty) = pending.pop() {
            if fields.nested.insert(fields.layout(ty)) {
                pending.extend(pools.element_type(ty, 0));
            }
        }
        fields
    }

    fn layout(&self, ty: TypeId) -> TypeId {
        let pools = &self.module.pools;
        pools.struct_body(ty).map_or(ty, |body| pools.intern_type(Type::Struct(body.clone())))
    }

    /// Whether a read of a member may see a write whose field is only partly known.
    pub fn may_read(&self, read: Field, written: Field) -> bool {
        match (read, written) {
            (Field::Named(_, read) | Field::Laid(_, read), Field::At(written)) => {
                read.offset == written.offset && read.pointers & !written.pointers == 0
            }
            (Field::Named(_, read), Field::Inside(offset)) => read.offset <= offset,
            (Field::Laid(ty, read), Field::Inside(offset)) => {
                offset.checked_sub(read.offset).is_some_and(|start| {
                    let size = self.module.layout.alloc_size(&self.module.pools, ty);
                    self.nested.contains(&ty) || size.is_none_or(|size| start.is_multiple_of(size))
                })
            }
            _ => read == written,
        }
    }

    fn position(&self, offset: u64, pointers: impl Iterator<Item = u64>) -> Position {
        let word = u64::from(self.module.layout.pointer_bits(0) / 8);
        let bits =
            pointers.take_while(|&start| start < offset.min(64 * word)).map(|start| 1 << (start / word));
        Position { offset, pointers: bits.fold(0, |all, bit| all | bit) }
    }

    /// A tag has the outermost struct and the offset in it, and a struct has its name and its members with their offsets.
    fn of_tag(&self, tag: MdId) -> Option<Field> {
        let Module { metadata, pools, .. } = self.module;
        let &[mut ty, access, offset, ..] = metadata.tuple(tag)? else { return None };
        let (mut offset, mut field) = (pools.as_unsigned(offset.as_constant()?)?, None);
        for _ in 0..MAX_DEPTH {
            if ty == access {
                return field;
            }
            let (name, members) = metadata.tuple(ty.as_node()?)?.split_first()?;
            let name = name.as_string()?;
            let members = members
                .chunks_exact(2)
                .filter_map(|it| Some((it[0], pools.as_unsigned(it[1].as_constant()?)?)));
            let is_pointer = |ty: MdRef| {
                let name = pools.bytes(metadata.tuple(ty.as_node()?)?.first()?.as_string()?);
                Some(name.starts_with(b"any p") || matches!(name, [b'p', b'1'..=b'9', b' ', ..]))
            };
            let position = self
                .position(offset, members.clone().filter(|it| is_pointer(it.0) == Some(true)).map(|it| it.1));
            field = Some(if pools.bytes(name).is_empty() {
                Field::At(position)
            } else {
                Field::Named(name, position)
            });
            let member = members.take_while(|member| member.1 <= offset).last()?;
            (ty, offset) = (member.0, offset - member.1);
        }
        None
    }

    fn member(&self, ty: TypeId, offset: u64) -> Field {
        let (module, pools) = (self.module, &self.module.pools);
        let members = (0..).map_while(|index| element(module, ty, index));
        let position =
            self.position(offset, members.filter(|member| pools.is_pointer(member.1)).map(|member| member.0));
        match (pools.ty(ty), pools.struct_body(ty)) {
            // Clang gives an initialiser with padding or a union a type of its own.
            (Type::Struct(_), _) | (_, None) => Field::At(position),
            _ if self.uses_tags => Field::At(position),
            (_, Some(_)) => Field::Laid(self.layout(ty), position),
        }
    }

    /// The field at some offset in a value of a type.
    fn at_offset(&self, mut ty: TypeId, mut offset: u64, mut field: Field) -> Option<Field> {
        let Module { pools, layout, .. } = self.module;
        while !is_word(self.module, ty) {
            (field, offset, ty) = match layout.struct_layout(pools, ty) {
                Some(members) => {
                    let index = members.offsets.partition_point(|&start| start <= offset).checked_sub(1)?;
                    let (start, inner) = element(self.module, ty, index as u64)?;
                    (self.member(ty, start), offset - start, inner)
                }
                None => {
                    let inner = pools.element_type(ty, 0)?;
                    (Field::Unknown, offset.checked_rem(layout.alloc_size(pools, inner)?)?, inner)
                }
            };
        }
        (offset == 0).then_some(field)
    }

    /// The fields that an address may be of. There are several if the same pointer is taken for several structs.
    fn of_address(&self, view: &View<'_>, address: Value, mut offset: i64) -> Option<Vec<Field>> {
        let (module, body) = (self.module, &*view.body);
        let mut pointer = module.pointer_base(Some(body), address, Through::CASTS);
        while let Some((Op::Gep(source), operands)) = module.operation(Some(body), pointer) {
            // A variable index picks among elements that are all alike.
            let sum = module.gep_sum(source, &operands[1..])?;
            offset = sum.constant.checked_add(offset)?;
            if module.pools.struct_body(source).is_some() || module.pools.element_type(source, 0).is_some() {
                // An optimiser reaches the members of a derived struct by stepping over its base, so that tells nothing.
                let size = module.layout.alloc_size(&module.pools, source)?;
                let field = self.at_offset(
                    source,
                    u64::try_from(offset).ok().filter(|&offset| offset < size)?,
                    Field::Unknown,
                );
                return Some(vec![field?]);
            }
            sum.terms.is_empty().then_some(())?;
            pointer = module.pointer_base(Some(body), operands[0], Through::CASTS);
        }
        let offset = u64::try_from(offset).ok()?;
        if let Some(id) = pointer.as_global() {
            return Some(vec![self.at_offset(module[id].value_type, offset, Field::Variable(id))?]);
        }
        if let Some(Op::Alloca { allocated, .. }) = pointer.as_inst().map(|inst| body[inst].op) {
            return Some(vec![self.at_offset(allocated, offset, Field::Elsewhere)?]);
        }
        let users = |value: Value| view.users(value).iter().take(MAX_USERS).map(|user| Value::from(user.0));
        let casts =
            users(pointer).filter(|&user| module.pointer_source(Some(body), user, Through::CASTS).is_some());
        let types = users(pointer).chain(casts.flat_map(users)).filter_map(|user| {
            match module.operation(Some(body), user)? {
                (Op::Gep(source), _) => Some(source),
                _ => None,
            }
        });
        let is_within = |&ty: &TypeId| {
            module.pools.struct_body(ty).is_some()
                && module.layout.alloc_size(&module.pools, ty).is_some_and(|size| offset < size)
        };
        let mut fields: Vec<Field> =
            types.filter(is_within).filter_map(|ty| self.at_offset(ty, offset, Field::Unknown)).collect();
        fields.dedup();
        // With no offset, the pointer may be to a member and not to a struct.
        fields.extend((fields.is_empty() && offset > 0).then_some(Field::Inside(offset)));
        Some(fields).filter(|fields| !fields.is_empty())
    }

    /// The fields that a load or a store of `value` may access, each with the number of the word that goes there.
    pub fn of_access(
        &self,
        view: &View<'_>,
        inst: InstId,
        address: Value,
        value: Value,
    ) -> Vec<(usize, Field)> {
        let ty = self.module.type_of(&view.body, value);
        let tag =
            view.body.attachment(inst, MdKind::TBAA).filter(|_| self.uses_tags && is_word(self.module, ty));
        if let Some(field) = tag.and_then(|tag| self.of_tag(tag)) {
            return vec![(0, field)];
        }
        let of_word = |(number, word): (usize, &Part)| {
            let fields = self.of_address(view, address, word.offset as i64).unwrap_or(vec![Field::Unknown]);
            fields.into_iter().map(move |field| (number, field))
        };
        self.program.shape(ty).words.iter().enumerate().flat_map(of_word).collect()
    }

    /// The words of a variable's initialiser, each with its field.
    pub fn in_initializer(&self, id: GlobalId) -> Vec<(Field, Value)> {
        let module = self.module;
        let initializer = module[id].variable().and_then(|variable| variable.initializer);
        let (mut pending, mut found) =
            (Vec::from_iter(initializer.map(|value| (Field::Variable(id), value))), Vec::new());
        let mut seen = FxHashSet::default();
        while let Some((field, value)) = pending.pop() {
            match (module.pools.constant_kind(value), module.constant_type(value)) {
                (Some(ConstantKind::Aggregate(_)), _) if !seen.insert(value) => {}
                (Some(ConstantKind::Aggregate(elements)), Some(ty)) => {
                    let of_index =
                        |index| match module.pools.struct_body(ty).and_then(|_| element(module, ty, index)) {
                            Some((offset, _)) => self.member(ty, offset),
                            None => Field::Elsewhere,
                        };
                    pending.extend((0..).map(of_index).zip(elements.iter().copied()));
                }
                (None | Some(ConstantKind::Expr(_)), _) => found.push((field, value)),
                _ => {}
            }
        }
        found
    }
}
