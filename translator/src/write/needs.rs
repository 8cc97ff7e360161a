//! The capabilities, extensions and version that a module needs, and whether the options allow them.

use rspirv::dr::Operand;
use rspirv::spirv::Capability;

use super::Result;
use crate::{Error, Options, Version};

/// The first version whose core has `capability`, for those that a kernel may declare.
fn core_version(capability: Capability) -> Option<Version> {
    use Capability::*;
    Some(match capability {
        Addresses | Linkage | Kernel | Vector16 | Float16Buffer | Float16 | Float64 | Int64
        | Int64Atomics | ImageBasic | ImageReadWrite | ImageMipmap | Pipes | Groups | DeviceEnqueue
        | LiteralSampler | Int16 | GenericPointer | Int8 | Sampled1D | SampledBuffer => Version::V1_0,
        SubgroupDispatch | NamedBarrier | PipeStorage => Version::V1_1,
        GroupNonUniform
        | GroupNonUniformVote
        | GroupNonUniformArithmetic
        | GroupNonUniformBallot
        | GroupNonUniformShuffle
        | GroupNonUniformShuffleRelative
        | GroupNonUniformClustered => Version::V1_3,
        DenormPreserve | DenormFlushToZero | SignedZeroInfNanPreserve | RoundingModeRTE | RoundingModeRTZ => {
            Version::V1_4
        }
        UniformDecoration
        | DotProduct
        | DotProductInputAll
        | DotProductInput4x8Bit
        | DotProductInput4x8BitPacked => Version::V1_6,
        _ => return None,
    })
}

/// The extensions that add `capability`. Drivers know Altera's only by their older names, so those come first.
fn extensions(capability: Capability) -> Vec<&'static str> {
    let mut names = Operand::Capability(capability).required_extensions();
    names.sort_by_key(|name| name.starts_with("SPV_ALTERA_"));
    names
}

#[derive(Clone, Debug)]
pub struct Needs {
    pub version: Version,
    pub capabilities: Vec<Capability>,
    pub extensions: Vec<&'static str>,
}

impl Default for Needs {
    fn default() -> Self {
        Self { version: Version::V1_0, capabilities: Vec::new(), extensions: Vec::new() }
    }
}

fn insert<T: PartialEq>(set: &mut Vec<T>, member: T) {
    if !set.contains(&member) {
        set.push(member);
    }
}

impl Needs {
    /// Raises the version, if the options allow that.
    pub fn try_version(&mut self, options: &Options, version: Version) -> bool {
        let is_allowed = version <= options.max_version;
        if is_allowed {
            self.version = self.version.max(version);
        }
        is_allowed
    }

    /// Declares the extension, if the options allow it.
    pub fn try_extension(&mut self, options: &Options, name: &'static str) -> bool {
        let is_allowed = options.extension(name) == Some(true);
        if is_allowed {
            self.add_extension(name);
        }
        is_allowed
    }

    pub fn add_extension(&mut self, name: &'static str) {
        insert(&mut self.extensions, name);
    }

    /// Declares the capability, if an allowed extension or version has it.
    pub fn try_capability(&mut self, options: &Options, capability: Capability) -> bool {
        if self.capabilities.contains(&capability) {
            return true;
        }
        let core = core_version(capability);
        let is_allowed = core == Some(Version::V1_0)
            || extensions(capability).into_iter().any(|name| self.try_extension(options, name))
            || core.is_some_and(|version| self.try_version(options, version));
        if is_allowed {
            self.capabilities.push(capability);
        }
        is_allowed
    }

    /// Raises the version, or says that `what` needs it.
    pub fn version(&mut self, options: &Options, version: Version, what: &str) -> Result<()> {
        if self.try_version(options, version) {
            return Ok(());
        }
        Err(Error::new(format!("{what} needs SPIR-V {version}"))
            .with_hint(format!("allow it with --spirv-max-version={version}")))
    }

    /// Declares the capability, or says that `what` needs it.
    pub fn capability(&mut self, options: &Options, capability: Capability, what: &str) -> Result<()> {
        if self.try_capability(options, capability) {
            return Ok(());
        }
        match (core_version(capability), extensions(capability).first()) {
            (Some(version), _) => self.version(options, version, what),
            (None, Some(name)) => Err(Error::new(format!("{what} needs the extension {name}"))
                .with_hint(format!("allow it with --spirv-ext=+{name}"))),
            (None, None) => refuse!("{what} needs the capability {capability:?}, which kernels lack"),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.version = self.version.max(other.version);
        other.capabilities.iter().for_each(|&capability| insert(&mut self.capabilities, capability));
        other.extensions.iter().for_each(|&name| insert(&mut self.extensions, name));
    }
}
