//! The flags of llvm-spirv, and two that ask for its behaviour where that changes the meaning.

use attrium_translator::{
    Contraction, DebugInfo, Options, SpecConstant, TargetEnv, Version, check_extension,
};
use clap::builder::BoolishValueParser;

#[derive(clap::Args)]
#[command(next_help_heading = "Translation")]
pub struct Translation {
    /// Translate SPIR-V to IR: bitcode if OUT ends in .bc, else text
    #[arg(short, long)]
    pub reverse: bool,
    /// With -r, write bitcode whatever OUT is called
    #[arg(long)]
    pub bitcode: bool,
    /// The newest version of SPIR-V that is written or read: 1.0 to 1.6
    #[arg(long, value_name = "VERSION", default_value = "1.6")]
    spirv_max_version: Version,
    /// Allow (+NAME) or forbid (-NAME) extensions; `all` names every one
    #[arg(long, value_name = "+NAME,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = extension)]
    spirv_ext: Vec<(String, bool)>,
    /// How -r spells built-ins: CL1.2, CL2.0 or SPV-IR
    #[arg(long, value_name = "ENV", default_value = "CL1.2")]
    spirv_target_env: TargetEnv,
    /// Import intrinsics that have no translation: all, or those with one of these prefixes
    #[arg(long, value_name = "PREFIX,...", value_delimiter = ',', num_args = 0..=1, require_equals = true, default_missing_value = "")]
    spirv_allow_unknown_intrinsics: Vec<String>,
    /// Give specialisation constants of SPIR-V that is read their values, as in "3:i32:-1 4:f32:0.5"
    #[arg(long, value_name = "ID:TYPE:VALUE", value_delimiter = ' ')]
    spec_const: Vec<SpecConstant>,
    /// The set for debug information: ocl-100, nonsemantic-shader-100, nonsemantic-shader-200 or legacy
    #[arg(long, value_name = "SET", default_value = "ocl-100")]
    spirv_debug_info_version: DebugInfo,
    /// Which kernels may fuse a multiplication and an addition: on (as the IR says), off (none) or fast (all)
    #[arg(long, value_name = "MODE", default_value = "on")]
    spirv_fp_contract: Contraction,
    /// With =false, write llvm.fmuladd as a multiplication and an addition
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    spirv_replace_fmuladd_with_ocl_mad: Option<bool>,
    /// With none, do the same
    #[arg(long, value_name = "SET", value_parser = ["none", "OpenCL.std"])]
    spirv_ext_inst: Option<String>,
    /// Leave the accuracy of division and sqrt to the driver, even where the IR asks for correct rounding
    #[arg(long)]
    spirv_native_divide_sqrt: bool,
    /// Use the module's own weak and common definitions, since no later link is to replace them
    #[arg(long)]
    spirv_bind_weak: bool,
    /// Write the attributes and metadata of globals as NonSemantic.AuxData, or with -r restore them
    #[arg(long)]
    spirv_preserve_auxdata: bool,
    /// Write, or with -r read, the text format of llvm-spirv
    #[arg(long)]
    pub spirv_text: bool,
    /// Convert a SPIR-V module to that text format
    #[arg(long, group = "conversion", conflicts_with = "reverse")]
    pub to_text: bool,
    /// Convert that text format to a SPIR-V module
    #[arg(long, group = "conversion", conflicts_with = "reverse")]
    pub to_binary: bool,
    /// List the specialisation constants of a SPIR-V module
    #[arg(long, group = "conversion", conflicts_with = "reverse")]
    pub spec_const_info: bool,
    /// These allow what is not needed, or ask for what is always done.
    #[arg(long, hide = true, aliases = NEEDLESS, num_args = 0..=1, require_equals = true, default_missing_value = "true", value_parser = BoolishValueParser::new())]
    spirv_lower_const_expr: Option<bool>,
    /// Built-in variables are always read through functions.
    #[arg(long, hide = true, value_parser = ["function"])]
    spirv_builtin_format: Option<String>,
}

const NEEDLESS: [&str; 6] = [
    "preserve-ocl-kernel-arg-type-metadata-through-string",
    "spirv-allow-extra-diexpressions",
    "spirv-expand-step",
    "spirv-gen-kernel-arg-name-md",
    "spirv-mem2reg",
    "spirv-verify-regularize-passes",
];

fn extension(text: &str) -> Result<(String, bool), String> {
    match text.split_at_checked(1) {
        Some((sign @ ("+" | "-"), name)) => check_extension(name).map(|()| (name.into(), sign == "+")),
        _ => Err("expected + or -, and then `all` or a name that starts with SPV_".into()),
    }
}

impl Translation {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.max_version = self.spirv_max_version;
        options.target_env = self.spirv_target_env;
        options.unknown_intrinsics = self.spirv_allow_unknown_intrinsics.clone();
        options.spec_constants = self.spec_const.clone();
        options.debug_info = self.spirv_debug_info_version;
        options.contraction = self.spirv_fp_contract;
        options.fmuladd_as_mad = self.spirv_replace_fmuladd_with_ocl_mad != Some(false)
            && self.spirv_ext_inst.as_deref() != Some("none");
        options.native_divide_sqrt = self.spirv_native_divide_sqrt;
        options.binds_weak = self.spirv_bind_weak;
        options.preserves_auxiliary_data = self.spirv_preserve_auxdata;
        self.spirv_ext.iter().for_each(|(name, allowed)| options.set_extension(name, *allowed));
        options
    }
}
