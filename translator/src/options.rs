//! What a caller may choose, in either direction.

use std::fmt;
use std::str::FromStr;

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
