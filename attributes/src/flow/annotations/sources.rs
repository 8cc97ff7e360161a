//! Reads annotations: the calls of the three intrinsics, and the entries of `llvm.global.annotations`.

use attrium_ir::{Body, CastOp, ConstantKind, GlobalId, GlobalKind, InstId, Module, Op, TypeId, Value};

/// How many casts and offsets are seen through. It also ends a cycle of them in unreachable code.
const MAX_STEPS: usize = 1024;

/// What `__attribute__((annotate(...)))` says, and where.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Annotation {
    /// Its text.
    pub text: String,
    /// The source file, or nothing.
    pub file: String,
    /// The line, or 0.
    pub line: u32,
    /// Its arguments: a number or a string as such, and the name of anything else that has one.
    pub arguments: Vec<String>,
}

/// A call of `llvm.ptr.annotation`, `llvm.annotation` or `llvm.var.annotation`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AnnotationCall {
    /// What carries the annotation: the result, or for `llvm.var.annotation` the variable behind the operand.
    pub carrier: Value,
    /// `None` if the text is not a constant.
    pub annotation: Option<Annotation>,
}

fn is_intrinsic(name: &[u8]) -> bool {
    [&b"llvm.ptr.annotation."[..], b"llvm.var.annotation", b"llvm.annotation."]
        .iter()
        .any(|start| name.starts_with(start))
}

/// Whether a module may have annotations, from the names of its globals alone.
pub fn has_annotations(module: &Module) -> bool {
    module
        .globals
        .keys()
        .map(|id| module.name(id))
        .any(|name| is_intrinsic(name) || name == b"llvm.global.annotations")
}

/// The arguments of `inst`, if it calls one of the three intrinsics.
pub(super) fn annotation_args<'b>(module: &Module, body: &'b Body, inst: InstId) -> Option<&'b [Value]> {
    let call = body.call(inst).filter(|call| call.args.len() >= 4)?;
    is_intrinsic(module.name(call.callee.as_global()?)).then_some(call.args)
}

/// The value behind casts, aliases and constant offsets, and the sum of those.
fn strip(module: &Module, body: Option<&Body>, mut value: Value) -> (Value, i64) {
    let mut offset = 0i64;
    for _ in 0..MAX_STEPS {
        let aliased = value.as_global().map(|id| &module[id].kind);
        value = match (module.operation(body, value), aliased) {
            (_, Some(&GlobalKind::Alias(target))) => target,
            (
                Some((
                    Op::Cast(CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::PtrToInt | CastOp::IntToPtr),
                    operands,
                )),
                _,
            ) => operands[0],
            (Some((Op::Gep(source), operands)), _) => {
                let Some(added) = module.gep_offset(source, &operands[1..]) else { break };
                offset = offset.wrapping_add(added);
                operands[0]
            }
            _ => break,
        };
    }
    (value, offset)
}

/// The initialiser that a pointer points into, and where.
fn contents<'m>(
    module: &'m Module,
    body: Option<&Body>,
    pointer: Value,
) -> Option<(ConstantKind<'m>, usize)> {
    let (base, offset) = strip(module, body, pointer);
    let initializer = module[base.as_global()?].variable()?.initializer?;
    Some((module.pools.constant_kind(initializer)?, offset.try_into().ok()?))
}

fn string(module: &Module, body: Option<&Body>, pointer: Value) -> Option<String> {
    match contents(module, body, pointer)? {
        (ConstantKind::Data(bytes), offset) => {
            Some(String::from_utf8_lossy(bytes.get(offset..)?.split(|&byte| byte == 0).next()?).into())
        }
        (ConstantKind::Zero, _) => Some(String::new()),
        _ => None,
    }
}

fn argument(module: &Module, value: Value) -> String {
    let pools = &module.pools;
    match (module.constant_type(value), pools.constant_kind(value)) {
        (Some(TypeId::I1), Some(ConstantKind::Int(bit))) => bit.to_string(),
        (_, Some(ConstantKind::Int(_))) => pools.as_signed(value).unwrap_or(0).to_string(),
        (Some(TypeId::FLOAT), Some(ConstantKind::Float(bits))) => f32::from_bits(bits as u32).to_string(),
        (Some(TypeId::DOUBLE), Some(ConstantKind::Float(bits))) => f64::from_bits(bits as u64).to_string(),
        (_, Some(ConstantKind::Zero)) => "0".into(),
        _ => string(module, None, value)
            .or_else(|| Some(module.display_name(strip(module, None, value).0.as_global()?).into()))
            .unwrap_or_else(|| "?".into()),
    }
}

/// The arguments, from a pointer to a struct of them.
fn arguments(module: &Module, body: Option<&Body>, pointer: Value) -> Option<Vec<String>> {
    let global = &module[strip(module, body, pointer).0.as_global()?];
    let fields = &module.pools.struct_body(global.value_type)?.fields;
    Some(match contents(module, body, pointer)?.0 {
        ConstantKind::Aggregate(values) => values.iter().map(|&value| argument(module, value)).collect(),
        _ => fields.iter().map(|_| "0".into()).collect(),
    })
}

impl Annotation {
    /// `operands` are the annotated value, the text, the file, the line and perhaps the arguments.
    fn read(module: &Module, body: Option<&Body>, operands: &[Value]) -> Option<Self> {
        let [_, text, file, line, ref rest @ ..] = *operands else { return None };
        Some(Self {
            text: string(module, body, text)?,
            file: string(module, body, file).unwrap_or_default(),
            line: module.pools.as_unsigned(line).unwrap_or(0) as u32,
            arguments: rest.first().and_then(|&all| arguments(module, body, all)).unwrap_or_default(),
        })
    }
}

impl AnnotationCall {
    /// What `inst` annotates, if it is such a call.
    pub fn read(module: &Module, body: &Body, inst: InstId) -> Option<Self> {
        let args = annotation_args(module, body, inst)?;
        let carrier = match strip(module, Some(body), args[0]) {
            _ if body[inst].ty != TypeId::VOID => inst.into(),
            (variable, 0) if module.pools.is_pointer(module.type_of(body, variable)) => variable,
            _ => args[0],
        };
        Some(Self { carrier, annotation: Annotation::read(module, Some(body), args) })
    }
}

/// The entries of `llvm.global.annotations`, in order.
pub fn global_annotations(module: &Module) -> Vec<(GlobalId, Annotation)> {
    let elements = |value| match module.pools.constant_kind(value) {
        Some(ConstantKind::Aggregate(elements)) => elements,
        _ => &[],
    };
    let list =
        module.find_global("llvm.global.annotations").and_then(|id| module[id].variable()?.initializer);
    let entry = |&entry: &Value| {
        let fields = elements(entry);
        Some((strip(module, None, *fields.first()?).0.as_global()?, Annotation::read(module, None, fields)?))
    };
    list.map_or(&[][..], elements).iter().filter_map(entry).collect()
}
