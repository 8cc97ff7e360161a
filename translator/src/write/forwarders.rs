//! Functions that only call others, made for what SPIR-V cannot say in another way: an exported alias of a function,
//! and the lists of constructors and destructors.

use attrium_ir::{
    Body, BodyBuilder, CallInfo, CallingConv, Flags, Function, FunctionType, Global, GlobalId, GlobalKind,
    Inst, MdRef, Module, Op, TailKind, Type, TypeId, Value,
};
use rspirv::spirv::ExecutionMode;
use rustc_hash::FxHashMap;

use super::Result;
use super::recognize::underlying_global;
use crate::Error;

/// Each list, the kernel that runs it, and that kernel's mode.
const LISTS: [(&str, &str, ExecutionMode); 2] = [
    ("llvm.global_ctors", "__spirv_initializer", ExecutionMode::Initializer),
    ("llvm.global_dtors", "__spirv_finalizer", ExecutionMode::Finalizer),
];

/// Gives the target of each alias, whose address it keeps.
pub fn add(module: &mut Module) -> Result<FxHashMap<GlobalId, GlobalId>> {
    let aliases = module.globals.keys().filter(|&id| matches!(module[id].kind, GlobalKind::Alias(_)));
    let targets = aliases.filter_map(|id| Some((id, underlying_global(module, id.into())?))).collect();
    for id in module.globals.keys() {
        if matches!(module[id].kind, GlobalKind::Alias(_)) && !module[id].linkage.is_local() {
            define_alias(module, id)?;
        }
    }
    for (list, kernel, mode) in LISTS {
        if let Some(list) = module.find_global(list) {
            run_list(module, list, kernel, mode)?;
        }
    }
    Ok(targets)
}

/// A body of type `ty` that passes its arguments to each of `callees`, and returns what the last one does.
fn body(module: &Module, ty: TypeId, callees: &[GlobalId]) -> Option<Box<Body>> {
    let (signature, mut builder) = (module.pools.function_type(ty)?, BodyBuilder::default());
    builder.start(&signature.params);
    let (arg_count, mut result) = (signature.params.len() as u32, None);
    for &callee in callees {
        let Function { attributes, calling_conv, .. } = *module[callee].function()?;
        let info = CallInfo { function_type: ty, attributes, arg_count, calling_conv, tail: TailKind::None };
        let call =
            Inst { op: Op::Call(builder.add_call(info, &[])), ty: signature.ret, flags: Flags::empty() };
        let operands: Vec<Value> =
            [callee.into()].into_iter().chain((0..arg_count).map(Value::arg)).collect();
        result = Some(Value::from(builder.push(call, &operands))).filter(|_| signature.ret != TypeId::VOID);
    }
    builder.push(Inst { op: Op::Ret, ty: TypeId::VOID, flags: Flags::empty() }, result.as_slice());
    Some(Box::new(builder.finish()))
}

fn define_alias(module: &mut Module, alias: GlobalId) -> Result<()> {
    let forwarder = underlying_global(module, alias.into()).and_then(|target| {
        let (ty, Function { attributes, calling_conv, .. }) =
            (module[target].value_type, module[target].function()?);
        let body = body(module, ty, &[target]);
        Some((
            ty,
            Function { attributes: *attributes, calling_conv: *calling_conv, body, ..Function::default() },
        ))
    });
    let Some((ty, function)) = forwarder else {
        return Err(Error::new("only an alias of a function can be exported").at(module, alias, None));
    };
    (module.globals[alias].value_type, module.globals[alias].kind) = (ty, GlobalKind::Function(function));
    Ok(())
}

fn run_list(module: &mut Module, list: GlobalId, name: &str, mode: ExecutionMode) -> Result<()> {
    let pools = &module.pools;
    let parts = |value| pools.constant_kind(value).map_or(Vec::new(), |kind| kind.operands().to_vec());
    let mut entries: Vec<_> =
        module[list].operands().flat_map(parts).map(parts).filter(|entry| entry.len() > 1).collect();
    entries.sort_by_key(|entry| pools.as_unsigned(entry[0]));
    if mode == ExecutionMode::Finalizer {
        entries.reverse();
    }
    let callees: Vec<GlobalId> =
        entries.iter().filter_map(|entry| underlying_global(module, entry[1])).collect();
    if callees.is_empty() {
        return Ok(());
    }
    let ty = pools.intern_type(Type::Function(FunctionType {
        ret: TypeId::VOID,
        params: [].into(),
        variadic: false,
    }));
    let body = body(module, ty, &callees);
    if body.is_none() || module.find_global(name).is_some() {
        let error =
            Error::new(format!("its entries must be functions, and no symbol may be called `{name}`"));
        return Err(error.at(module, list, None));
    }
    let function = Function { calling_conv: CallingConv::SPIR_KERNEL, body, ..Function::default() };
    let kernel = Global::new(pools.intern_symbol(name), TypeId::PTR, ty, GlobalKind::Function(function));
    let kernel = Value::from(module.globals.push(kernel));
    for operands in [&[mode as u32][..], &[ExecutionMode::LocalSize as u32, 1, 1, 1]] {
        let operands = operands.iter().map(|&number| module.pools.int(TypeId::I32, number.into()));
        let operands: Vec<MdRef> = [kernel].into_iter().chain(operands).map(MdRef::constant).collect();
        let (name, nodes) =
            (module.pools.intern_symbol("spirv.ExecutionMode"), vec![module.metadata.add_tuple(&operands)]);
        match module.metadata.named.iter_mut().find(|named| named.name == name) {
            Some(named) => named.nodes.extend(nodes),
            None => module.metadata.named.push(attrium_ir::metadata::NamedMetadata { name, nodes }),
        }
    }
    Ok(())
}
