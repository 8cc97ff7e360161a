//! Reads the records of variables, functions, aliases, ifuncs and comdats.

use std::sync::Arc;

use attrium_ir::{
    Align, CallingConv, Comdat, ComdatId, ComdatKind, DllStorage, EntityRef, Function, Global, GlobalId,
    GlobalKind, Linkage, Module, Pools, Sanitizer, Symbol, ThreadLocal, TypeId, UnnamedAddr, Value, Variable,
    Visibility,
};
use rustc_hash::FxHashSet;

use super::budget::Budget;
use super::tables::{Slot, Tables};
use super::types::address_space;
use crate::bitcode::fault::{Result, bail, ensure, fault, pick};
use crate::bitcode::stream::Fields;
use crate::codes::{MAX_CALLING_CONV, decode_linkage, module};
use crate::limits::MAX_ENTITIES;

pub struct GlobalReader<'a> {
    strings: &'a [u8],
    budget: Arc<Budget>,
    sections: Vec<Symbol>,
    collectors: Vec<Symbol>,
    /// The names of globals and, with `true`, those of comdats.
    names: FxHashSet<(bool, Symbol)>,
    /// One more than the numbers of each global's operands, which come later in the file.
    operands: Vec<(GlobalId, [u64; 3])>,
    defined: Vec<GlobalId>,
}

/// An alignment is stored as one more than its logarithm.
#[inline]
pub fn alignment(field: u64) -> Result<Option<Align>> {
    let Some(log2) = field.checked_sub(1) else { return Ok(None) };
    let align = u32::try_from(log2).ok().and_then(Align::from_log2);
    align.map(Some).ok_or_else(|| fault!("an alignment of 2^{log2} is too large"))
}

/// An entry of a table that is numbered from 1.
fn optional_symbol(table: &[Symbol], number: u64, what: &str) -> Result<Symbol> {
    number.checked_sub(1).map_or(Ok(Symbol::EMPTY), |index| pick(table, index, what))
}

fn comdat(module: &Module, number: u64) -> Result<Option<ComdatId>> {
    ensure!(number <= module.comdats.len() as u64, "there is no comdat {number}");
    Ok(number.checked_sub(1).map(|index| ComdatId::new(index as usize)))
}

fn linkage(code: u64) -> Result<Linkage> {
    decode_linkage(code).ok_or_else(|| fault!("there is no linkage {code}"))
}

impl<'a> GlobalReader<'a> {
    pub fn new(strings: &'a [u8], budget: Arc<Budget>) -> Self {
        Self {
            strings,
            budget,
            sections: Vec::new(),
            collectors: Vec::new(),
            names: FxHashSet::default(),
            operands: Vec::new(),
            defined: Vec::new(),
        }
    }

    fn string(&mut self, fields: &mut Fields<'_>, pools: &Pools) -> Result<Symbol> {
        let (offset, len) = (fields.or_zero() as usize, fields.or_zero() as usize);
        if len == 0 {
            return Ok(Symbol::EMPTY);
        }
        let text = self.strings.get(offset..).and_then(|rest| rest.get(..len));
        let Some(text) = text else { bail!("a name lies outside the string table") };
        self.budget.spend(len, "overlapping names")?;
        Ok(pools.intern_symbol(text))
    }

    fn name(&mut self, fields: &mut Fields<'_>, pools: &Pools, of_comdat: bool) -> Result<Symbol> {
        let name = self.string(fields, pools)?;
        super::check_name(pools.bytes(name))?;
        let unique = name.is_empty() && !of_comdat || self.names.insert((of_comdat, name));
        let what = if of_comdat { "comdats are called $" } else { "globals are called @" };
        ensure!(unique, "two {what}{}", pools.bytes(name).escape_ascii());
        Ok(name)
    }

    /// Takes in a record of the module's block. Those that LLVM ignores are ignored.
    pub fn record(
        &mut self,
        code: u32,
        mut fields: Fields<'_>,
        module: &mut Module,
        tables: &mut Tables,
    ) -> Result<()> {
        let pools = &module.pools;
        match code {
            module::SECTION => self.sections.push(pools.intern_symbol(fields.text())),
            module::GC => self.collectors.push(pools.intern_symbol(fields.text())),
            module::COMDAT => {
                let name = self.name(&mut fields, pools, true)?;
                let kind = pick(ComdatKind::ALL, fields.next()?.wrapping_sub(1), "kind of comdat")?;
                module.comdats.push(Comdat { name, kind });
            }
            module::VARIABLE | module::FUNCTION | module::ALIAS | module::IFUNC => {
                ensure!(module.globals.len() < MAX_ENTITIES, "there are more than {MAX_ENTITIES} globals");
                let (id, name) = (module.globals.next_key(), self.name(&mut fields, pools, false)?);
                let value_type = tables.types.get(fields.next()?)?;
                let mut global = Global::new(name, TypeId::PTR, value_type, GlobalKind::Alias(id.into()));
                let operands = match code {
                    module::VARIABLE => self.variable(&mut global, fields, module, tables)?,
                    module::FUNCTION => self.function(&mut global, fields, module, tables)?,
                    _ => self.indirect(&mut global, fields, pools, code == module::IFUNC)?,
                };
                if global.linkage.is_local() {
                    (global.visibility, global.dll_storage) = (Visibility::Default, DllStorage::Default);
                }
                let is_hidden =
                    global.visibility != Visibility::Default && global.linkage != Linkage::ExternWeak;
                global.dso_local |= global.linkage.is_local() || is_hidden;
                self.operands.extend((operands != [0; 3]).then_some((id, operands)));
                tables.values.push(Slot::new(id.into(), global.ty));
                module.globals.push(global);
            }
            _ => {}
        }
        Ok(())
    }

    fn variable(
        &mut self,
        global: &mut Global,
        mut fields: Fields<'_>,
        module: &Module,
        tables: &Tables,
    ) -> Result<[u64; 3]> {
        let pools = &module.pools;
        let (bits, initializer) = (fields.next()?, fields.next()?);
        ensure!(bits & 2 != 0, "a variable does not give its type");
        let storable = !matches!(global.value_type, TypeId::VOID | TypeId::LABEL | TypeId::METADATA);
        ensure!(storable && pools.function_type(global.value_type).is_none(), "a variable has a bad type");
        global.ty = pools.ptr_type(address_space(bits >> 2)?);
        global.linkage = linkage(fields.next()?)?;
        global.align = alignment(fields.next()?)?;
        global.section = optional_symbol(&self.sections, fields.next()?, "section")?;
        global.visibility = pick(Visibility::ALL, fields.or_zero(), "visibility")?;
        global.thread_local = pick(ThreadLocal::ALL, fields.or_zero(), "thread-local mode")?;
        global.unnamed_addr = pick(UnnamedAddr::ALL, fields.or_zero(), "kind of unnamed_addr")?;
        let externally_initialized = fields.or_zero() != 0;
        global.dll_storage = pick(DllStorage::ALL, fields.or_zero(), "DLL storage class")?;
        global.comdat = comdat(module, fields.or_zero())?;
        let attributes = pools.attr_list(tables.attributes(fields.or_zero())?).function;
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.string(&mut fields, pools)?;
        let sanitizer = Sanitizer::from_bits_truncate(fields.or_zero() as u8);
        let code_model = match fields.or_zero() {
            0 => Symbol::EMPTY,
            number => pools.intern_symbol(pick(&module::CODE_MODELS, number - 1, "code model")?),
        };
        global.kind = GlobalKind::Variable(Variable {
            initializer: None,
            constant: bits & 1 != 0,
            externally_initialized,
            code_model,
            sanitizer,
            attributes,
        });
        Ok([initializer, 0, 0])
    }

    fn function(
        &mut self,
        global: &mut Global,
        mut fields: Fields<'_>,
        module: &Module,
        tables: &Tables,
    ) -> Result<[u64; 3]> {
        let pools = &module.pools;
        ensure!(pools.function_type(global.value_type).is_some(), "a function's type is not a function type");
        let convention = fields.next()?;
        ensure!(convention <= MAX_CALLING_CONV, "there is no calling convention {convention}");
        if fields.next()? == 0 {
            self.defined.push(module.globals.next_key());
        }
        global.linkage = linkage(fields.next()?)?;
        let attributes = tables.attributes(fields.next()?)?;
        global.align = alignment(fields.next()?)?;
        global.section = optional_symbol(&self.sections, fields.next()?, "section")?;
        global.visibility = pick(Visibility::ALL, fields.next()?, "visibility")?;
        let gc = optional_symbol(&self.collectors, fields.or_zero(), "garbage collector")?;
        global.unnamed_addr = pick(UnnamedAddr::ALL, fields.or_zero(), "kind of unnamed_addr")?;
        let prologue = fields.or_zero();
        global.dll_storage = pick(DllStorage::ALL, fields.or_zero(), "DLL storage class")?;
        global.comdat = comdat(module, fields.or_zero())?;
        let (prefix, personality) = (fields.or_zero(), fields.or_zero());
        global.dso_local = fields.or_zero() != 0;
        global.ty = pools.ptr_type(address_space(fields.or_zero())?);
        global.partition = self.string(&mut fields, pools)?;
        let (calling_conv, preferred_align) = (CallingConv(convention as u16), alignment(fields.or_zero())?);
        global.kind = GlobalKind::Function(Function {
            calling_conv,
            attributes,
            preferred_align,
            gc,
            ..Function::default()
        });
        Ok([prefix, prologue, personality])
    }

    /// An alias or an ifunc.
    fn indirect(
        &mut self,
        global: &mut Global,
        mut fields: Fields<'_>,
        pools: &Pools,
        is_ifunc: bool,
    ) -> Result<[u64; 3]> {
        global.ty = pools.ptr_type(address_space(fields.next()?)?);
        let target = fields.next()?.saturating_add(1);
        global.linkage = linkage(fields.next()?)?;
        global.visibility = pick(Visibility::ALL, fields.or_zero(), "visibility")?;
        if is_ifunc {
            global.kind = GlobalKind::IFunc(pools.zero(global.ty));
        } else {
            global.dll_storage = pick(DllStorage::ALL, fields.or_zero(), "DLL storage class")?;
            global.thread_local = pick(ThreadLocal::ALL, fields.or_zero(), "thread-local mode")?;
            global.unnamed_addr = pick(UnnamedAddr::ALL, fields.or_zero(), "kind of unnamed_addr")?;
        }
        global.dso_local = fields.or_zero() != 0;
        global.partition = self.string(&mut fields, pools)?;
        Ok([target, 0, 0])
    }

    /// Gives the globals their operands, and returns the functions that have bodies.
    pub fn finish(&mut self, module: &mut Module, tables: &Tables) -> Result<Vec<GlobalId>> {
        for &(id, numbers) in &self.operands {
            let global = &mut module.globals[id];
            let name = module.pools.bytes(global.name).escape_ascii();
            let operand = |index: usize, ty: Option<TypeId>| -> Result<Option<Value>> {
                let Some(number) = numbers[index].checked_sub(1) else { return Ok(None) };
                let slot = pick(&tables.values, number, "value")?;
                ensure!(ty.is_none_or(|ty| ty == slot.ty), "@{name} has a value of the wrong type");
                ensure!(!slot.needs_code, "@{name} holds a constant expression that LLVM no longer has");
                Ok(Some(slot.value))
            };
            match &mut global.kind {
                GlobalKind::Variable(variable) => variable.initializer = operand(0, Some(global.value_type))?,
                GlobalKind::Alias(target) => *target = operand(0, Some(global.ty))?.unwrap_or(*target),
                GlobalKind::IFunc(resolver) => *resolver = operand(0, None)?.unwrap_or(*resolver),
                GlobalKind::Function(function) => {
                    (function.prefix, function.prologue) = (operand(0, None)?, operand(1, None)?);
                    function.personality = operand(2, None)?;
                }
            }
        }
        Ok(std::mem::take(&mut self.defined))
    }
}
