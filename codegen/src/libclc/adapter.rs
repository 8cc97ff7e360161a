//! The IR of a function that has the signature of a built-in, and calls libclc.

use std::collections::BTreeSet;
use std::fmt::Write;

use attrium_frontend::text::spell_type;
use attrium_ir::{FloatKind, FunctionType, Pools, Type, TypeId};

use super::PREFIX;

/// The functions that take their vectors whole.
const GEOMETRIC: [&str; 7] =
    ["cross", "distance", "length", "normalize", "fast_distance", "fast_length", "fast_normalize"];
/// The functions with a second result, which is an integer or else of the first one's type.
const WITH_INTEGER: [&str; 3] = ["frexp", "lgamma_r", "remquo"];
const WITH_FLOAT: [&str; 3] = ["fract", "modf", "sincos"];

/// A module's text.
#[derive(Default)]
pub struct Text {
    adapters: String,
    shared: BTreeSet<String>,
}

impl Text {
    pub fn finish(self) -> String {
        self.shared.into_iter().fold(self.adapters, |text, shared| text + &shared)
    }
}

/// A type of the built-in, and of what one call of the library deals with.
#[derive(Clone, Copy)]
struct Operand {
    whole: TypeId,
    /// An element, or the whole.
    part: TypeId,
    /// The same with `float` for a narrower type.
    wide: TypeId,
}

pub struct Adapter {
    symbol: String,
    /// How often the library is called.
    count: u32,
    inputs: Vec<Operand>,
    results: Vec<Operand>,
    /// Where the second result goes, unless both are returned.
    pointer: Option<TypeId>,
}

fn with_element(pools: &Pools, ty: TypeId, element: TypeId) -> TypeId {
    match *pools.ty(ty) {
        Type::Vector { len, scalable, .. } => pools.intern_type(Type::Vector { element, len, scalable }),
        _ => element,
    }
}

/// The Itanium mangling of a type. Only `nan` takes unsigned integers.
fn mangle(pools: &Pools, ty: TypeId, name: &str) -> Option<String> {
    Some(match (pools.ty(ty), name) {
        (Type::Float(FloatKind::Float), _) => "f".into(),
        (Type::Float(FloatKind::Double), _) => "d".into(),
        (Type::Int(32), "nan") => "j".into(),
        (Type::Int(64), "nan") => "m".into(),
        (Type::Int(32), _) => "i".into(),
        (&Type::Vector { element, len, scalable: false }, _) => {
            format!("Dv{len}_{}", mangle(pools, element, name)?)
        }
        _ => return None,
    })
}

impl Adapter {
    /// `None` if no built-in has this signature.
    pub fn new(pools: &Pools, name: &str, signature: &FunctionType) -> Option<Self> {
        let (mut inputs, mut results, mut pointer) = (signature.params.to_vec(), vec![signature.ret], None);
        if WITH_INTEGER.contains(&name) || WITH_FLOAT.contains(&name) {
            pointer = inputs.pop_if(|last| pools.is_pointer(*last));
            let first = *inputs.first()?;
            results = vec![
                first,
                if WITH_FLOAT.contains(&name) { first } else { with_element(pools, first, TypeId::I32) },
            ];
            let returned = pools.struct_body(signature.ret).map_or(&[][..], |body| &body.fields);
            let is_named = matches!(pools.ty(signature.ret), Type::Named(_));
            (if pointer.is_some() { signature.ret == first } else { returned == results && !is_named })
                .then_some(())?;
        }
        let is_whole = GEOMETRIC.contains(&name);
        let length = |ty| if pools.scalar_type(ty) == ty || is_whole { Some(1) } else { pools.lanes(ty) };
        let count = length(results[0]).filter(|&count| count <= 64)?;
        let operand = |&whole: &TypeId| {
            let part = if is_whole { whole } else { pools.scalar_type(whole) };
            let is_narrow =
                matches!(pools.ty(pools.scalar_type(whole)), Type::Float(kind) if kind.bits() == 16);
            let wide = if is_narrow {
                with_element(pools, part, pools.intern_type(Type::Float(FloatKind::Float)))
            } else {
                part
            };
            // The `fract` of a `float` could be rounded up to 1.
            let fits = (part == whole || length(whole) == Some(count)) && !(is_narrow && name == "fract");
            (fits && mangle(pools, wide, name).is_some()).then_some(Operand { whole, part, wide })
        };
        let [inputs, results] =
            [inputs, results].map(|types| types.iter().map(operand).collect::<Option<Vec<_>>>());
        let (inputs, results) = (inputs?, results?);
        let mut symbol = format!("{PREFIX}_Z{}{name}", name.len());
        for (position, input) in inputs.iter().enumerate() {
            let is_repeated =
                position > 0 && input.wide == inputs[0].wide && pools.scalar_type(input.wide) != input.wide;
            symbol += &if is_repeated { "S_".into() } else { mangle(pools, input.wide, name)? };
        }
        if let Some(second) = results.get(1) {
            symbol += &format!("P{}", mangle(pools, second.wide, name)?);
        }
        Some(Self { symbol, count, inputs, results, pointer })
    }

    /// The library's function.
    pub fn symbol(&self) -> &str {
        &self.symbol
    }

    /// Declares the library's function, and returns the type and the name of one that returns all its results.
    fn callee(&self, pools: &Pools, text: &mut Text) -> (String, String) {
        let wide = |operand: &Operand| spell_type(pools, operand.wide);
        let list: Vec<_> =
            self.inputs.iter().enumerate().map(|(at, input)| format!("{} %a{at}", wide(input))).collect();
        let (symbol, list, first) = (&self.symbol, list.join(", "), wide(&self.results[0]));
        let Some(second) = self.results.get(1).map(wide) else {
            text.shared.insert(format!("declare {first} @{symbol}({list})\n"));
            return (first, symbol.clone());
        };
        let pair = format!("{{{first}, {second}}}");
        text.shared.insert(format!(
            "declare {first} @{symbol}({list}, ptr)
             define internal {pair} @{symbol}.pair({list}) {{
               %slot = alloca {second}
               %first = call {first} @{symbol}({list}, ptr %slot)
               %second = load {second}, ptr %slot
               %half = insertvalue {pair} poison, {first} %first, 0
               %both = insertvalue {pair} %half, {second} %second, 1
               ret {pair} %both
             }}\n"
        ));
        (pair, format!("{symbol}.pair"))
    }

    pub fn define(&self, pools: &Pools, name: &str, text: &mut Text) {
        let (spell, (returned, callee)) = (|ty| spell_type(pools, ty), self.callee(pools, text));
        let (mut code, mut values) = (String::new(), 0);
        let mut value = |instruction: String| {
            values += 1;
            _ = writeln!(code, "  %v{values} = {instruction}");
            format!("%v{values}")
        };
        let mut gathered = vec!["poison".to_owned(); self.results.len()];
        for index in 0..self.count {
            let mut arguments = Vec::new();
            for (position, &Operand { whole, part, wide }) in self.inputs.iter().enumerate() {
                let mut argument = format!("%a{position}");
                if part != whole {
                    argument = value(format!("extractelement {} {argument}, i32 {index}", spell(whole)));
                }
                if wide != part {
                    argument = value(format!("fpext {} {argument} to {}", spell(part), spell(wide)));
                }
                arguments.push(format!("{} {argument}", spell(wide)));
            }
            let call = value(format!("call {returned} @{callee}({})", arguments.join(", ")));
            for (position, (&Operand { whole, part, wide }, all)) in
                self.results.iter().zip(&mut gathered).enumerate()
            {
                let mut result = call.clone();
                if self.results.len() > 1 {
                    result = value(format!("extractvalue {returned} {call}, {position}"));
                }
                if wide != part {
                    result = value(format!("fptrunc {} {result} to {}", spell(wide), spell(part)));
                }
                if part != whole {
                    result = value(format!(
                        "insertelement {} {all}, {} {result}, i32 {index}",
                        spell(whole),
                        spell(part)
                    ));
                }
                *all = result;
            }
        }
        let mut list: Vec<_> = self
            .inputs
            .iter()
            .enumerate()
            .map(|(at, input)| format!("{} %a{at}", spell(input.whole)))
            .collect();
        let (mut ty, mut result, mut store) =
            (spell(self.results[0].whole), gathered[0].clone(), String::new());
        if let Some(second) =
            self.results.get(1).map(|second| format!("{} {}", spell(second.whole), gathered[1]))
        {
            if let Some(pointer) = self.pointer.map(spell) {
                store = format!("  store {second}, {pointer} %out\n");
                list.push(format!("{pointer} %out"));
            } else {
                let pair = format!("{{{ty}, {}}}", spell(self.results[1].whole));
                let half = value(format!("insertvalue {pair} poison, {ty} {result}, 0"));
                (result, ty) = (value(format!("insertvalue {pair} {half}, {second}, 1")), pair);
            }
        }
        let list = list.join(", ");
        _ = writeln!(
            text.adapters,
            "define {ty} @{name}({list}) alwaysinline {{\n{code}{store}  ret {ty} {result}\n}}"
        );
    }
}
