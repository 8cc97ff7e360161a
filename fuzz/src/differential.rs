//! Holds Attrium to compiled code: a [generated program](crate::programs) must print the same after each command,
//! in either world, once LLVM has made what it can of the result.

mod build;
mod campaign;

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::{fmt, io};

use build::Build;
pub use campaign::Campaign;

use crate::programs::{Recipe, Scene};

const COMMANDS: [&str; 4] = ["annotate", "annotate --closed-world", "optimize", "optimize --closed-world"];

/// The bytes of stack that a program must make do with, and those that it gets once Attrium has changed it.
const STACK: u32 = 1 << 20;
const STACK_AFTERWARDS: u32 = STACK + STACK / 2;

/// What became of the scenes of one family.
#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    /// They did the same after every command.
    pub agree: u64,
    /// LLVM alone changes what they do.
    pub passed_over: u64,
    /// Attrium changes what they do.
    pub differ: u64,
}

/// A scene that Attrium changes.
#[derive(Clone, Debug)]
pub struct Finding {
    recipe: Recipe,
    scene: Scene,
    command: &'static str,
    how: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { recipe, scene: Scene { number, family, description }, command, how } = self;
        write!(f, "seed {}, scene {number}, {family} ({description}): after {command}, {how}", recipe.seed)
    }
}

/// The counts of each family.
pub type Tally = BTreeMap<&'static str, Counts>;

/// The scenes that one of `commands` changes. If the result cannot even be built, the scene that is to blame.
fn compare(
    attrium: &Path,
    recipe: &Recipe,
    commands: &[&'static str],
    tally: &mut Tally,
) -> io::Result<Vec<Finding>> {
    let program = recipe.program();
    let build = Build::new(&program)?;
    let expected = build.unoptimised()?.run(STACK)?;
    let plain = build.plain()?.map_or(Ok(Vec::new()), |executable| executable.run(STACK))?;
    let mut open = Vec::new();
    for (index, (scene, expected)) in program.scenes.iter().zip(&expected).enumerate() {
        if !expected.status.success() || expected.printed.is_empty() {
            return Err(io::Error::other(format!("{scene:?} is itself wrong: it {expected}")));
        }
        match plain.get(index) == Some(expected) {
            true => open.push((index, scene)),
            false => tally.entry(scene.family).or_default().passed_over += 1,
        }
    }
    let mut findings = Vec::new();
    for &command in commands {
        if open.is_empty() {
            break;
        }
        let found = match build.after(attrium, command)? {
            Ok(executable) => executable.run(STACK_AFTERWARDS)?,
            Err(complaint) => {
                findings.push(blame(attrium, recipe.clone(), command, complaint)?);
                open.clear();
                continue;
            }
        };
        for (index, scene) in open.extract_if(.., |(index, _)| found[*index] != expected[*index]) {
            let how = format!("it {}, where before it {}", found[index], expected[index]);
            findings.push(Finding { recipe: recipe.clone(), scene: scene.clone(), command, how });
        }
    }
    open.iter().for_each(|(_, scene)| tally.entry(scene.family).or_default().agree += 1);
    findings.iter().for_each(|finding| tally.entry(finding.scene.family).or_default().differ += 1);
    Ok(findings)
}

/// Halves a program that cannot be built after `command`, for as long as a half cannot either.
fn blame(attrium: &Path, recipe: Recipe, command: &'static str, complaint: String) -> io::Result<Finding> {
    let Range { start, end } = recipe.scenes;
    let middle = start.midpoint(end);
    for scenes in [start..middle, middle..end].into_iter().filter(|_| start < middle) {
        let half = Recipe { scenes, ..recipe.clone() };
        let program = half.program();
        let build = Build::new(&program)?;
        if build.plain()?.is_some()
            && let Err(complaint) = build.after(attrium, command)?
        {
            return blame(attrium, half, command, complaint);
        }
    }
    let (scene, others) = (recipe.program().scenes.remove(0), end - start - 1);
    let company = if others == 0 { String::new() } else { format!(" with the next {others} scenes") };
    Ok(Finding { recipe, scene, command, how: format!("it cannot be built{company}: {complaint}") })
}

/// What goes wrong with the same scene under another recipe, if anything.
fn retry(attrium: &Path, finding: &Finding, recipe: &Recipe) -> io::Result<Option<Finding>> {
    Ok(compare(attrium, recipe, &[finding.command], &mut Tally::new())?.pop())
}

/// Compares the scenes of one program after every command.
pub fn check(attrium: &Path, recipe: &Recipe, tally: &mut Tally) -> io::Result<Vec<Finding>> {
    // This checks each call against its targets, but uses more stack than some families may.
    let checks = (recipe.families == ["dispatch"]).then_some("instrument --closed-world");
    let findings = compare(attrium, recipe, &Vec::from_iter(COMMANDS.into_iter().chain(checks)), tally);
    findings.map_err(|error| io::Error::other(format!("seed {}: {error}", recipe.seed)))
}

/// Leaves out the other scenes, and makes each choice plain, as far as the scene still differs.
fn shrunk(attrium: &Path, finding: Finding) -> io::Result<Finding> {
    let number = finding.scene.number;
    let alone = Recipe { scenes: number..number + 1, ..finding.recipe.clone() };
    let Some(mut finding) = retry(attrium, &finding, &alone)? else { return Ok(finding) };
    for choice in finding.recipe.program().choices {
        let mut plainer = finding.recipe.clone();
        if plainer.program().choices.contains(&choice) {
            plainer.plain.insert(choice);
            finding = retry(attrium, &finding, &plainer)?.unwrap_or(finding);
        }
    }
    Ok(finding)
}
