//! Reading rules, and holding a program to them: what `check` and `report` share.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use attrium_answers::Names;
use attrium_answers::check::{
    Baseline, Findings, Requirement, Rule, RulesFile, Surroundings, check, read_rules,
};
use attrium_attributes::Options;
use attrium_ir::Module;

use super::machine_code::MachineCode;
use super::{Failure, Inputs, Output, Replaces, Session, World, warn};

fn read(path: &Path) -> Result<Vec<u8>, Failure> {
    std::fs::read(path).map_err(|error| Failure::Usage(format!("cannot read {}: {error}", path.display())))
}

/// The rules and the sets of all these files.
pub fn read_files(paths: &[PathBuf], session: &Session) -> Result<RulesFile, Failure> {
    let mut all = RulesFile::default();
    for path in paths {
        session.spare(path)?;
        let file = read_rules(&path.display().to_string(), &read(path)?, all.sets)?;
        all.rules.extend(file.rules);
        all.sets = file.sets;
    }
    Ok(all)
}

/// Rules, with their baselines.
pub struct Gate {
    rules: Vec<Rule>,
    /// `None` for one that is to be written.
    baselines: BTreeMap<PathBuf, Option<Baseline>>,
}

impl Gate {
    /// Reads the baselines, so that a mistake in one shows before the program is read.
    pub fn new(rules: Vec<Rule>, session: &Session) -> Result<Self, Failure> {
        let mut baselines = BTreeMap::new();
        if rules.iter().any(|rule| rule.update_baseline) && rules.iter().all(|rule| rule.baseline.is_none()) {
            return Err(Failure::Usage("--update-baseline needs --baseline FILE".into()));
        }
        for path in rules.iter().filter_map(|rule| rule.baseline.as_ref()) {
            let updates =
                rules.iter().any(|rule| rule.update_baseline && rule.baseline.as_ref() == Some(path));
            if baselines.contains_key(path) {
                continue;
            } else if !updates && !path.exists() {
                return Err(Failure::Usage(format!(
                    "there is no {}; make it with --update-baseline",
                    path.display()
                )));
            }
            session.spare(path)?;
            // Even one that is to be written is read, so that no other kind of file is replaced.
            let known = Baseline::read(
                &path.display().to_string(),
                &if path.exists() { read(path)? } else { Vec::new() },
            )?;
            baselines.insert(path.clone(), Some(known).filter(|_| !updates));
        }
        Ok(Self { rules, baselines })
    }

    fn asks(&self, is_wanted: impl Fn(&Requirement) -> bool) -> bool {
        self.rules.iter().flat_map(|rule| &rule.requirements).any(is_wanted)
    }

    /// Has the inputs compiled as the rules need them.
    pub fn prepare(&self, inputs: Inputs) -> Inputs {
        let mut inputs = inputs.for_checking();
        inputs.build.compares_source = true;
        inputs.build.wants_annotations = self.asks(Requirement::is_about_data);
        inputs
    }

    /// Checks the rules, and applies or writes the baselines. Afterwards the module is not one to write.
    pub fn check(
        &self,
        (module, names): (&mut Module, &Names),
        (inputs, world, machine_code): (&Inputs, &World, &MachineCode),
        options: &Options,
        session: &Session,
    ) -> Result<Findings, Failure> {
        let needs_frames = self.asks(|requirement| matches!(requirement, Requirement::MaxStack(_)));
        let surroundings = Surroundings {
            is_closed: world.closed_world,
            annotations: inputs.build.annotations(),
            absent_exports: inputs.absent_exports().to_vec(),
            code: if needs_frames { machine_code.load(inputs, module, session)? } else { Default::default() },
        };
        // The module is all that is left of the inputs, but for the machine code.
        let cache =
            (inputs.build.has_entries() && !needs_frames).then(|| inputs.build.cache()).transpose()?;
        let describe = |out: &mut dyn std::io::Write| {
            let Surroundings { is_closed, annotations, absent_exports, code: _ } = &surroundings;
            write!(out, "{:?}", (&self.rules, options, is_closed, annotations, absent_exports))?;
            attrium_frontend::bitcode::write(module, out)
        };
        let kept = cache.as_ref().and_then(|cache| session.phase("look-up", || cache.answer(describe)));
        let mut findings = match kept.as_ref().and_then(|kept| Findings::from_bytes(&kept.get()?)) {
            Some(findings) => findings,
            None => {
                let findings =
                    session.phase("check", || check(module, names, options, &surroundings, &self.rules));
                let findings = findings.map_err(Failure::Usage)?;
                kept.and_then(|kept| Some((kept, findings.to_bytes()?)))
                    .inspect(|(kept, bytes)| kept.put(bytes));
                findings
            }
        };
        for (path, known) in &self.baselines {
            let new = findings.to_baseline(path);
            if known.is_none() {
                Output::new(path.clone())
                    .prepare(Replaces::Nothing, session)?
                    .write(|out| write!(out, "{new}"))?;
            }
            findings.excuse(path, known.as_ref().unwrap_or(&new));
        }
        findings.profile = std::env::var("ATTRIUM_CARGO_PROFILE").ok();
        findings.warnings.iter().for_each(warn);
        Ok(findings)
    }
}
