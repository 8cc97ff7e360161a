//! The part of the Itanium name mangling that OpenCL's built-in functions use.
//!
//! IR has neither signs nor pointee types, so a built-in's symbol is the only place that gives them.

use std::fmt::Write;
use std::rc::Rc;

/// How deep a parameter's type may nest. Real ones reach four.
const MAX_DEPTH: u32 = 16;

/// The type of a parameter in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CType {
    Void,
    Bool,
    Int {
        bits: u32,
        signed: bool,
    },
    Half,
    BFloat,
    Float,
    Double,
    Vector(Rc<CType>, u32),
    Pointer(Rc<CType>),
    /// What a pointer points to, with an address space other than 0, or `const` or `volatile`.
    Qualified {
        ty: Rc<CType>,
        space: u32,
        constant: bool,
        volatile: bool,
    },
    Atomic(Rc<CType>),
    /// A struct, an enum or an opaque type: `ndrange_t`, `memory_order`, `ocl_sampler`.
    Named(Rc<str>),
    /// `...`
    Ellipsis,
}

const SCALARS: [(&str, CType); 19] = [
    ("v", CType::Void),
    ("b", CType::Bool),
    ("c", CType::Int { bits: 8, signed: true }),
    ("h", CType::Int { bits: 8, signed: false }),
    ("s", CType::Int { bits: 16, signed: true }),
    ("t", CType::Int { bits: 16, signed: false }),
    ("i", CType::Int { bits: 32, signed: true }),
    ("j", CType::Int { bits: 32, signed: false }),
    ("l", CType::Int { bits: 64, signed: true }),
    ("m", CType::Int { bits: 64, signed: false }),
    ("Dh", CType::Half),
    ("DF16b", CType::BFloat),
    ("f", CType::Float),
    ("d", CType::Double),
    ("z", CType::Ellipsis),
    // C++ has these too. They are read, and never written.
    ("a", CType::Int { bits: 8, signed: true }),
    ("x", CType::Int { bits: 64, signed: true }),
    ("y", CType::Int { bits: 64, signed: false }),
    ("DF16_", CType::Half),
];

impl CType {
    /// A pointer to `pointee` in `space`.
    pub fn pointer(pointee: Self, space: u32, constant: bool, volatile: bool) -> Self {
        let ty = Rc::new(pointee);
        let is_plain = space == 0 && !constant && !volatile;
        Self::Pointer(if is_plain { ty } else { Rc::new(Self::Qualified { ty, space, constant, volatile }) })
    }

    /// The type without qualifiers and `_Atomic`.
    pub fn unqualified(&self) -> &Self {
        match self {
            Self::Qualified { ty, .. } | Self::Atomic(ty) => ty.unqualified(),
            _ => self,
        }
    }

    /// Whether this is an unsigned integer, or a vector of them, or a pointer to either.
    pub fn is_unsigned(&self) -> bool {
        match self.unqualified() {
            Self::Vector(ty, _) | Self::Pointer(ty) => ty.is_unsigned(),
            ty => matches!(ty, Self::Int { signed: false, .. }),
        }
    }
}

/// The symbol of the function `name` with these parameters, as clang spells it.
pub fn mangle(name: &str, params: &[CType]) -> String {
    let mut symbol = format!("_Z{}{name}", name.len());
    let mut seen = Vec::new();
    params.iter().for_each(|param| mangle_type(param, &mut symbol, &mut seen));
    if params.is_empty() {
        symbol.push('v');
    }
    symbol
}

fn mangle_type<'t>(ty: &'t CType, out: &mut String, seen: &mut Vec<&'t CType>) {
    if let Some((code, _)) = SCALARS.iter().find(|entry| entry.1 == *ty) {
        return out.push_str(code);
    }
    if let Some(index) = seen.iter().position(|earlier| *earlier == ty) {
        out.push('S');
        if index > 0 {
            push_base_36(index - 1, out);
        }
        return out.push('_');
    }
    let (prefix, inner) = match ty {
        CType::Vector(element, len) => (format!("Dv{len}_"), Some(element)),
        CType::Pointer(pointee) => ("P".into(), Some(pointee)),
        CType::Atomic(value) => ("U7_Atomic".into(), Some(value)),
        CType::Qualified { ty, space, constant, volatile } => {
            let mut prefix = String::new();
            if *space != 0 {
                let _ = write!(prefix, "U{}AS{space}", space.to_string().len() + 2);
            }
            prefix.extend(volatile.then_some('V').into_iter().chain(constant.then_some('K')));
            (prefix, Some(ty))
        }
        CType::Named(name) => (format!("{}{name}", name.len()), None),
        CType::Int { bits, signed } => (format!("D{}{bits}_", if *signed { 'B' } else { 'U' }), None),
        _ => unreachable!("the other types are scalars"),
    };
    out.push_str(&prefix);
    inner.into_iter().for_each(|inner| mangle_type(inner, out, seen));
    seen.push(ty);
}

fn push_base_36(number: usize, out: &mut String) {
    if number >= 36 {
        push_base_36(number / 36, out);
    }
    out.extend(char::from_digit((number % 36) as u32, 36).map(|digit| digit.to_ascii_uppercase()));
}

/// The name in a symbol, and what follows it. `None` if it is not mangled, or is in a namespace.
pub fn split_name(symbol: &str) -> Option<(&str, &str)> {
    let mut parser = Parser { rest: symbol.strip_prefix("_Z")?, seen: Vec::new(), arguments: Vec::new() };
    Some((parser.name()?, parser.rest))
}

/// The name in a symbol, and its parameters up to the first that is no [`CType`].
pub fn demangle(symbol: &str) -> Option<(&str, Vec<CType>)> {
    let (name, rest) = split_name(symbol)?;
    let mut parser = Parser { rest, seen: Vec::new(), arguments: Vec::new() };
    if parser.eat("I") && parser.template_arguments(name).is_none() {
        return Some((name, Vec::new()));
    }
    let params = std::iter::from_fn(|| parser.ty(0)).map(|parsed| parsed.0);
    Some((name, params.filter(|param| *param != CType::Void).collect()))
}

/// A type and how deep it nests, which substitutions could otherwise make unbounded.
type Parsed = (CType, u32);

struct Parser<'s> {
    rest: &'s str,
    /// What a substitution may refer to.
    seen: Vec<Parsed>,
    /// What a template parameter may refer to.
    arguments: Vec<Parsed>,
}

impl<'s> Parser<'s> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn number(&mut self, radix: u32) -> Option<usize> {
        let end = self.rest.find(|c: char| !c.is_digit(radix)).unwrap_or(self.rest.len());
        let number = usize::from_str_radix(&self.rest[..end], radix).ok()?;
        self.rest = &self.rest[end..];
        Some(number)
    }

    fn name(&mut self) -> Option<&'s str> {
        let len = self.number(10)?;
        let name;
        (name, self.rest) = self.rest.split_at_checked(len)?;
        Some(name)
    }

    /// The index in `S_`, `S0_`, `T_` and the like.
    fn index(&mut self) -> Option<usize> {
        let index = self.number(36).map_or(Some(0), |number| number.checked_add(1))?;
        self.eat("_").then_some(index)
    }

    /// Reads a template's arguments, and the return type that follows them.
    fn template_arguments(&mut self, name: &str) -> Option<()> {
        self.seen.push((CType::Named(name.into()), 0));
        while !self.eat("E") {
            let argument = self.ty(0)?;
            self.arguments.push(argument);
        }
        self.ty(0).map(drop)
    }

    fn ty(&mut self, depth: u32) -> Option<Parsed> {
        if depth > MAX_DEPTH {
            return None;
        }
        if let Some((_, scalar)) = SCALARS.into_iter().find(|(code, _)| self.eat(code)) {
            return Some((scalar, 0));
        }
        let parsed = if self.eat("S") {
            let index = self.index()?;
            return self.seen.get(index).cloned();
        } else if self.eat("T") {
            let index = self.index()?;
            self.arguments.get(index)?.clone()
        } else if self.eat("P") || self.eat("R") {
            self.wrap(depth, CType::Pointer)?
        } else if self.eat("Dv") {
            let len = u32::try_from(self.number(10)?).ok().filter(|_| self.eat("_"))?;
            self.wrap(depth, |element| CType::Vector(element, len))?
        } else if self.eat("U7_Atomic") {
            self.wrap(depth, CType::Atomic)?
        } else if self.rest.starts_with(['U', 'r', 'V', 'K']) {
            self.qualified(depth)?
        } else if self.eat("N") {
            let mut name = self.nested_part()?;
            while !self.eat("E") {
                self.seen.push((name, 0));
                name = self.nested_part()?;
            }
            (name, 0)
        } else {
            (CType::Named(self.name()?.into()), 0)
        };
        self.seen.push(parsed.clone());
        Some(parsed)
    }

    fn nested_part(&mut self) -> Option<CType> {
        if self.eat("S") {
            self.index()?;
        }
        Some(CType::Named(self.name()?.into()))
    }

    fn wrap(&mut self, depth: u32, make: impl FnOnce(Rc<CType>) -> CType) -> Option<Parsed> {
        let (inner, height) = self.ty(depth + 1).filter(|parsed| parsed.1 < MAX_DEPTH)?;
        Some((make(Rc::new(inner)), height + 1))
    }

    /// Old compilers wrote the qualifiers in another order, so any order is read.
    fn qualified(&mut self, depth: u32) -> Option<Parsed> {
        let (mut space, mut constant, mut volatile) = (0, false, false);
        loop {
            if self.eat("K") {
                constant = true;
            } else if self.eat("V") {
                volatile = true;
            } else if !self.rest.starts_with("U7_Atomic") && self.eat("U") {
                space = self.name()?.strip_prefix("AS")?.parse().ok()?;
            } else if !self.eat("r") {
                return self.wrap(depth, |ty| CType::Qualified { ty, space, constant, volatile });
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_of_clang_read_back() {
        for symbol in [
            "_Z12get_work_dimv",
            "_Z5fractDv4_fPU3AS1S_",
            "_Z6vload4mPU3AS1Kf",
            "_Z12write_imagef14ocl_image2d_woDv2_iDv4_f",
            "_Z39atomic_compare_exchange_strong_explicitPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_12memory_scope",
            "_Z14enqueue_marker9ocl_queuejPU3AS4K12ocl_clkeventPU3AS4S0_",
        ] {
            let (name, params) = demangle(symbol).unwrap();
            assert_eq!(mangle(name, &params), symbol);
        }
    }

    #[test]
    fn a_template_gives_its_parameters_without_its_return_type() {
        let (name, params) = demangle("_Z3maxIjET_S0_Dv2_S0_").unwrap();
        assert_eq!((name, params.len()), ("max", 2));
        assert!(params.iter().all(CType::is_unsigned));
    }

    #[test]
    fn a_deep_or_cut_symbol_gives_what_can_be_read() {
        assert_eq!(demangle(&format!("_Z1ff{}i", "P".repeat(100_000))), Some(("f", vec![CType::Float])));
        assert_eq!(demangle("_Z9f"), None);
    }
}
