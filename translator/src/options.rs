//! What a caller may choose, in either direction.

use std::fmt;
use std::str::FromStr;

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, Round, Status};

/// A version of SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the names are the versions")]
pub enum Version {
    V1_0,
    V1_1,
    V1_2,
    V1_3,
    V1_4,
    V1_5,
    V1_6,
}

impl Version {
    const ALL: [Self; 7] =
        [Self::V1_0, Self::V1_1, Self::V1_2, Self::V1_3, Self::V1_4, Self::V1_5, Self::V1_6];

    /// The second word of a module's header.
    pub(crate) fn word(self) -> u32 {
        1 << 16 | (self as u32) << 8
    }

    /// The version that a module's header names.
    pub(crate) fn from_word(word: u32) -> Option<Self> {
        Self::ALL.into_iter().find(|version| version.word() == word)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}", *self as u32)
    }
}

impl FromStr for Version {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|version| version.to_string() == text).ok_or("the versions are 1.0 to 1.6")
    }
}

/// How built-ins are spelled in the IR that is made from SPIR-V.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TargetEnv {
    /// Calls of OpenCL C 1.2's functions.
    #[default]
    OpenCl1_2,
    /// Calls of OpenCL C 2.0's functions.
    OpenCl2_0,
    /// Calls of `__spirv_*` functions, one for each instruction.
    SpirvIr,
}

impl FromStr for TargetEnv {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "CL1.2" => Ok(Self::OpenCl1_2),
            "CL2.0" => Ok(Self::OpenCl2_0),
            "SPV-IR" => Ok(Self::SpirvIr),
            _ => Err("the environments are CL1.2, CL2.0 and SPV-IR"),
        }
    }
}

/// The set of instructions that debug information is written in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugInfo {
    /// `OpenCL.DebugInfo.100`
    #[default]
    OpenCl,
    /// `NonSemantic.Shader.DebugInfo.100`
    NonSemantic,
}

impl FromStr for DebugInfo {
    type Err = &'static str;

    /// A reader of the older or the newer set of each kind takes the one that is written too.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "ocl-100" | "legacy" => Ok(Self::OpenCl),
            "nonsemantic-shader-100" | "nonsemantic-shader-200" => Ok(Self::NonSemantic),
            _ => Err("the sets are legacy, ocl-100, nonsemantic-shader-100 and nonsemantic-shader-200"),
        }
    }
}

/// Which kernels may have a multiplication and an addition fused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Contraction {
    /// Those whose IR allows it everywhere.
    #[default]
    On,
    /// None.
    Off,
    /// All.
    Fast,
}

impl FromStr for Contraction {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "on" => Ok(Self::On),
            "off" => Ok(Self::Off),
            "fast" => Ok(Self::Fast),
            _ => Err("the modes are on, off and fast"),
        }
    }
}

/// A value for the specialisation constants with one `SpecId`. It parses from `ID:TYPE:VALUE`, such as
/// `3:i32:-1`, `4:f32:0.5` or `4:f32:0x3f000000`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    pub(crate) id: u32,
    pub(crate) width: u32,
    pub(crate) bits: u64,
}

impl FromStr for SpecConstant {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let [id, ty, value] = text.split(':').collect::<Vec<_>>()[..] else {
            return Err("expected ID:TYPE:VALUE");
        };
        let (width, parse_float): (u32, Option<fn(&str) -> _>) = match ty {
            "i1" => (1, None),
            "i8" => (8, None),
            "i16" => (16, None),
            "i32" => (32, None),
            "i64" => (64, None),
            "f16" => (16, Some(nearest::<Half>)),
            "f32" => (32, Some(nearest::<Single>)),
            "f64" => (64, Some(nearest::<Double>)),
            _ => return Err("the types are i1, i8, i16, i32, i64, f16, f32 and f64"),
        };
        let number = match (value.strip_prefix("0x"), parse_float) {
            (Some(digits), _) => u64::from_str_radix(digits, 16).ok().map(i128::from),
            (None, Some(parse)) => parse(value),
            (None, None) => value.parse().ok(),
        };
        let number = number.filter(|number| (-(1 << (width - 1))..1 << width).contains(number));
        let bits = number.ok_or("the value is not one of that type")? as u64 & u64::MAX >> (64 - width);
        Ok(Self { id: id.parse().map_err(|_| "the id is not a 32-bit number")?, width, bits })
    }
}

/// The encoding of the float that is nearest to a decimal number, unless that is too large.
fn nearest<F: Float>(text: &str) -> Option<i128> {
    let parsed = F::from_str_r(text, Round::NearestTiesToEven).ok()?;
    (!parsed.status.contains(Status::OVERFLOW)).then(|| parsed.value.to_bits() as i128)
}

/// The options of a translation.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The newest version that may be written or read. What is written has the oldest version that it needs.
    pub max_version: Version,
    /// How built-ins are spelled in IR that is made from SPIR-V.
    pub target_env: TargetEnv,
    /// Values for the specialisation constants of SPIR-V that is read; the last for an id decides.
    pub spec_constants: Vec<crate::SpecConstant>,
    /// An intrinsic with no translation is imported like any function if its name starts with one of these.
    pub unknown_intrinsics: Vec<String>,
    /// The set that debug information is written in.
    pub debug_info: DebugInfo,
    /// Which kernels may have their arithmetic fused.
    pub contraction: Contraction,
    /// Whether `llvm.fmuladd` becomes OpenCL's `mad`, and not a multiplication and an addition.
    pub fmuladd_as_mad: bool,
    /// Whether every division and square root has the driver's accuracy, even if the IR asks for correct rounding.
    pub native_divide_sqrt: bool,
    /// Whether the module may use its weak and common definitions, which no later link can then replace.
    pub binds_weak: bool,
    /// Whether the attributes and metadata of globals are written as `NonSemantic.AuxData`, and read from it.
    pub preserves_auxiliary_data: bool,
    /// Extensions that are allowed or not; the last that matches decides.
    extensions: Vec<(String, bool)>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            max_version: Version::V1_6,
            target_env: TargetEnv::default(),
            spec_constants: Vec::new(),
            unknown_intrinsics: Vec::new(),
            debug_info: DebugInfo::default(),
            contraction: Contraction::default(),
            fmuladd_as_mad: true,
            native_divide_sqrt: false,
            binds_weak: false,
            preserves_auxiliary_data: false,
            extensions: Vec::new(),
        }
    }
}

impl Options {
    /// Allows or forbids the extension called `name`, or with `all` every one.
    pub fn set_extension(&mut self, name: &str, allowed: bool) {
        self.extensions.push((name.into(), allowed));
    }

    /// Whether the extension was allowed or forbidden. If neither, it may be read but is not written.
    pub fn extension(&self, name: &str) -> Option<bool> {
        self.extensions.iter().rfind(|(named, _)| named == name || named == "all").map(|entry| entry.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_given_value_must_fit_its_type() {
        let bits = |text: &str| text.parse::<SpecConstant>().ok().map(|given| given.bits);
        assert_eq!(bits("1:i8:-1"), Some(0xff));
        assert_eq!(bits("1:i64:18446744073709551615"), Some(u64::MAX));
        assert_eq!(bits("1:f16:5.5"), Some(0x4580));
        assert_eq!(bits("1:f32:0x12345678"), Some(0x1234_5678));
        for wrong in
            ["1:i8:256", "1:i8:-129", "1:f32:4.5e38", "1:f32:", "1:i9:0", "x:i8:0", "1:i8", "1:i8:0x100"]
        {
            assert_eq!(bits(wrong), None, "{wrong}");
        }
    }
}
