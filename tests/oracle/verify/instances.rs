//! Chooses the overloaded types of intrinsics, and calls them.

use attrium_frontend::intrinsics::Intrinsic;
use attrium_frontend::text::spell_type;
use attrium_ir::{FloatKind, FunctionType, Pools, Type, TypeId};

use super::mutate::Mutator;

/// Scalars, vectors of them, and an aggregate.
pub fn some_types(pools: &Pools) -> Vec<TypeId> {
    let floats = [FloatKind::Half, FloatKind::BFloat, FloatKind::Float, FloatKind::Double];
    let mut types = Vec::from([1, 8, 16, 32, 64].map(|bits| pools.int_type(bits)));
    types.extend(floats.map(|kind| pools.intern_type(Type::Float(kind))));
    types.extend([0, 1].map(|space| pools.ptr_type(space)));
    let shapes = [(2, false), (4, false), (16, false), (8, true)];
    let vectors =
        |&element| shapes.map(|(len, scalable)| pools.intern_type(Type::Vector { element, len, scalable }));
    let vectors: Vec<TypeId> = types.iter().flat_map(vectors).collect();
    types.push(pools.intern_type(Type::Array { element: TypeId::I32, len: 2 }));
    [types.clone(), types, vectors].concat()
}

/// A valid type of `intrinsic` and its name, from the first run of `choices` that fits.
pub fn instance(pools: &Pools, intrinsic: Intrinsic, choices: &[TypeId]) -> Option<(FunctionType, String)> {
    let signature = intrinsic.signatures(pools).next()?;
    let open = signature.constraints().filter(|(_, constraint)| constraint.is_overloaded()).count();
    (0..choices.len() - open).map(|start| &choices[start..start + open]).find_map(|overloads| {
        let ty = signature.instantiate(pools, overloads)?;
        Some((ty, String::from_utf8(intrinsic.mangle(pools, overloads)?).ok()?))
    })
}

/// A module that calls one of `intrinsics` with a valid type, and with any arguments.
pub fn any_call(mutator: &mut Mutator, intrinsics: &[Intrinsic]) -> Option<String> {
    let pools = &Pools::default();
    let types = some_types(pools);
    // Most rules relate two types, which seldom fit if they are drawn from many.
    let count = mutator.rng.usize(1..12);
    let few = mutator.rng.choose_multiple(types, count);
    let choices: Vec<TypeId> = (0..60).map(|_| few[mutator.rng.usize(..few.len())]).collect();
    let (ty, name) = instance(pools, *mutator.rng.choice(intrinsics)?, &choices)?;
    let params: Vec<String> = ty.params.iter().map(|&param| spell_type(pools, param)).collect();
    let (mut own, mut arguments) = (Vec::new(), Vec::new());
    for (position, (&param, spelled)) in ty.params.iter().zip(&params).enumerate() {
        let options: &[&str] = match *pools.ty(param) {
            Type::Metadata => &["`mode`", "!\"fpexcept.strict\"", "!\"round.upward\"", "`node`"],
            Type::Token => &["none"],
            Type::Int(1) => &["true", "false", "%own"],
            Type::Int(_) => &["`number`", "`length`", "`length`", "0", "%own"],
            Type::Ptr(0) => {
                &["null", "%slot", "%slot", "@f", "@variable", "@local", "align `length` null", "%own"]
            }
            _ => &["poison", "zeroinitializer", "%own"],
        };
        let value = options[mutator.rng.usize(..options.len())].replace("own", &format!("a{position}"));
        own.extend(value.starts_with("%a").then(|| format!("{spelled} {value}")));
        arguments.push(format!("{spelled} {value}"));
    }
    let (ret, own, arguments) = (spell_type(pools, ty.ret), own.join(", "), arguments.join(", "));
    let params = [params, Vec::from_iter(ty.variadic.then(|| "...".into()))].concat().join(", ");
    let tail = ["", "", "vscale_range(2, 4)", "gc \"shadow-stack\""][mutator.rng.usize(..4)];
    Some(mutator.expand(&format!(
        "@variable = constant {{ i8 }} {{ i8 1 }}\n@local = thread_local global i8 0\ndeclare {ret} @{name}({params})\n\
         define void @f({own}) {tail} {{\n%slot = alloca `scalar`\ncall {ret} ({params}) @{name}({arguments})\nret void\n}}"
    )))
}
