//! Reads the table of types. A typed pointer becomes `ptr`, which breaks every valid cycle.

use std::ops::Range;

use attrium_ir::{FloatKind, FunctionType, Pools, StructBody, Symbol, Type, TypeId};
use rustc_hash::FxHashSet;

use crate::bitcode::fault::{Result, bail, ensure, fault, pick};
use crate::bitcode::stream::{Block, Fields, Record};
use crate::codes::ty;
use crate::limits::{MAX_ADDRESS_SPACE, MAX_ENTITIES, MAX_INT_BITS, MAX_TYPE_DEPTH};

/// The types of a module, by number.
#[derive(Default)]
pub struct Types {
    ids: Vec<TypeId>,
    /// Kept only if there are typed pointers.
    entries: Vec<Entry>,
    fields: Vec<u64>,
}

struct Entry {
    code: u32,
    name: Symbol,
    fields: Range<usize>,
}

impl Types {
    pub fn read(block: &mut Block<'_>, record: &mut Record, pools: &Pools) -> Result<Self> {
        let (mut types, mut name) = (Self::default(), Symbol::EMPTY);
        let mut struct_names = FxHashSet::default();
        block.for_each(record, |code, fields| {
            match code {
                ty::COUNT => {}
                ty::NAME => {
                    name = pools.intern_symbol(fields.text());
                    super::check_name(pools.bytes(name))?;
                }
                _ => {
                    let name = std::mem::take(&mut name);
                    let unique = name.is_empty() || code == ty::TARGET || struct_names.insert(name);
                    ensure!(unique, "two types are called %{}", pools.bytes(name).escape_ascii());
                    ensure!(types.entries.len() < MAX_ENTITIES, "there are more than {MAX_ENTITIES} types");
                    let start = types.fields.len();
                    types.fields.extend_from_slice(fields.rest());
                    types.entries.push(Entry { code, name, fields: start..types.fields.len() });
                }
            }
            Ok(())
        })?;
        let mut builder = Builder { pools, types: &types, built: vec![None; types.entries.len()] };
        let ids = (0..types.entries.len() as u64).map(|number| Ok(builder.build(number, 0)?.0));
        types.ids = ids.collect::<Result<_>>().map_err(|fault| block.locate(fault))?;
        if !types.entries.iter().any(|entry| entry.code == ty::TYPED_POINTER) {
            (types.entries, types.fields) = (Vec::new(), Vec::new());
        }
        Ok(types)
    }

    #[inline]
    pub fn get(&self, number: u64) -> Result<TypeId> {
        pick(&self.ids, number, "type")
    }

    /// The function type `number`, with its signature.
    #[inline]
    pub fn function<'p>(&self, number: u64, pools: &'p Pools) -> Result<(TypeId, &'p FunctionType)> {
        let id = self.get(number)?;
        Ok((id, pools.function_type(id).ok_or_else(|| fault!("type {number} is not a function type"))?))
    }

    pub fn has_typed_pointers(&self) -> bool {
        !self.entries.is_empty()
    }

    /// What a parameter of the function type `number` points to, if it is a typed pointer.
    pub fn pointee_of_param(&self, number: u64, position: usize) -> Option<TypeId> {
        let field = |number: u64, code, index| {
            let entry = self.entries.get(number as usize).filter(|entry| entry.code == code)?;
            self.fields[entry.fields.clone()].get(index).copied()
        };
        self.get(field(field(number, ty::FUNCTION, 2 + position)?, ty::TYPED_POINTER, 0)?).ok()
    }
}

/// Builds each type after its parts, which may come later in the table.
struct Builder<'a> {
    pools: &'a Pools,
    types: &'a Types,
    /// Each type that is done, with how deep it nests.
    built: Vec<Option<(TypeId, usize)>>,
}

pub fn address_space(number: u64) -> Result<u32> {
    ensure!(number <= MAX_ADDRESS_SPACE.into(), "address space {number} is too large");
    Ok(number as u32)
}

impl Builder<'_> {
    fn build(&mut self, number: u64, level: usize) -> Result<(TypeId, usize)> {
        if let Some(built) = pick(&self.built, number, "type")? {
            return Ok(built);
        }
        let too_deep = || fault!("type {number} contains itself, or nests more than {MAX_TYPE_DEPTH} deep");
        if level > MAX_TYPE_DEPTH {
            return Err(too_deep());
        }
        let (pools, types) = (self.pools, self.types);
        let entry = &types.entries[number as usize];
        let mut depth = 0;
        let id = make(pools, entry, Fields::new(&types.fields[entry.fields.clone()]), &mut |part| {
            let (id, inner) = self.build(part, level + 1)?;
            depth = depth.max(inner + 1);
            Ok(id)
        })?;
        if depth > MAX_TYPE_DEPTH {
            return Err(too_deep());
        }
        self.built[number as usize] = Some((id, depth));
        Ok((id, depth))
    }
}

fn make(
    pools: &Pools,
    entry: &Entry,
    mut fields: Fields<'_>,
    part: &mut dyn FnMut(u64) -> Result<TypeId>,
) -> Result<TypeId> {
    let mut member = |number| {
        let id = part(number)?;
        let storable = !matches!(id, TypeId::VOID | TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN);
        ensure!(storable && pools.function_type(id).is_none(), "type {number} cannot be an element");
        Ok(id)
    };
    let made = match entry.code {
        ty::POINTER => return Ok(pools.ptr_type(address_space(fields.next()?)?)),
        ty::TYPED_POINTER => {
            fields.next()?;
            return Ok(pools.ptr_type(address_space(fields.or_zero())?));
        }
        ty::VOID => Type::Void,
        ty::LABEL => Type::Label,
        ty::METADATA => Type::Metadata,
        ty::TOKEN => Type::Token,
        ty::X86_AMX => Type::X86Amx,
        ty::X86_MMX => Type::Vector { element: TypeId::I64, len: 1, scalable: false },
        ty::HALF => Type::Float(FloatKind::Half),
        ty::BFLOAT => Type::Float(FloatKind::BFloat),
        ty::FLOAT => Type::Float(FloatKind::Float),
        ty::DOUBLE => Type::Float(FloatKind::Double),
        ty::X86_FP80 => Type::Float(FloatKind::X86Fp80),
        ty::FP128 => Type::Float(FloatKind::Fp128),
        ty::PPC_FP128 => Type::Float(FloatKind::PpcFp128),
        ty::INTEGER => Type::Int(int_width(fields.next()?)?),
        ty::BYTE => Type::Byte(int_width(fields.next()?)?),
        ty::ARRAY => Type::Array { len: fields.next()?, element: member(fields.next()?)? },
        ty::VECTOR => {
            let (len, element) = (fields.next()?, member(fields.next()?)?);
            let Ok(len @ 1..) = u32::try_from(len) else { bail!("a vector has {len} elements") };
            let scalar = pools.ty(element);
            let is_scalar = matches!(
                scalar,
                Type::Int(_) | Type::Byte(_) | Type::Float(_) | Type::Ptr(_) | Type::Target { .. }
            );
            ensure!(is_scalar, "a vector's elements are not scalars");
            Type::Vector { element, len, scalable: fields.or_zero() != 0 }
        }
        ty::OPAQUE => return Ok(pools.new_named_struct(entry.name)),
        ty::STRUCT | ty::NAMED_STRUCT => {
            let packed = fields.next()? != 0;
            let body = StructBody { packed, fields: fields.map(member)? };
            if entry.code == ty::NAMED_STRUCT {
                let id = pools.new_named_struct(entry.name);
                pools.set_struct_body(id, body);
                return Ok(id);
            }
            Type::Struct(body)
        }
        ty::FUNCTION => {
            let (variadic, ret) = (fields.next()? != 0, part(fields.next()?)?);
            let params: Box<[TypeId]> = fields.map(part)?;
            let is_value = |&id: &TypeId| id != TypeId::VOID && pools.function_type(id).is_none();
            ensure!(params.iter().all(is_value), "a function type has a parameter that cannot be a value");
            let returnable = !matches!(ret, TypeId::LABEL | TypeId::METADATA);
            ensure!(
                returnable && pools.function_type(ret).is_none(),
                "a function type has a bad return type"
            );
            Type::Function(FunctionType { ret, params, variadic })
        }
        ty::TARGET => {
            let count = fields.next()?;
            let types = Fields::new(fields.take(count)?).map(part)?;
            let ints =
                fields.map(|int| u32::try_from(int).map_err(|_| fault!("{int} is too large for a type")))?;
            Type::Target { name: entry.name, types, ints }
        }
        code => bail!("type record {code} is unknown"),
    };
    Ok(pools.intern_type(made))
}

pub fn int_width(bits: u64) -> Result<u32> {
    ensure!((1..=MAX_INT_BITS.into()).contains(&bits), "an integer is {bits} bits wide");
    Ok(bits as u32)
}
