//! Makes the choices of a scene, and collects its text. In that text, `@` stands for the scene's own prefix.

use std::collections::{HashMap, HashSet};
use std::hash::BuildHasher;

use fastrand::Rng;
use rustc_hash::FxBuildHasher;

use super::{Dialect, Program, Recipe, Scene};

/// A function's name and type.
#[derive(Clone)]
pub struct Function {
    pub result: String,
    pub name: String,
    /// With their names, as in `int *p, long n`.
    pub parameters: String,
}

/// Splits a declaration such as `int *p` before its name.
fn split_name(declaration: &str) -> (&str, &str) {
    declaration.split_at(declaration.rfind([' ', '*']).map_or(0, |at| at + 1))
}

impl Function {
    /// The function with a header such as `int @get(int *p)`.
    pub fn new(header: &str) -> Self {
        let (front, parameters) = header.rsplit_once('(').expect("a header has parameters");
        let (result, name) = split_name(front);
        Self { result: result.into(), name: name.into(), parameters: parameters.trim_end_matches(')').into() }
    }

    /// The header of a function of the same type.
    pub fn header(&self, name: &str) -> String {
        format!("{}{name}({})", self.result, self.parameters)
    }

    /// The arguments that pass on its own parameters.
    pub fn forwarded(&self) -> String {
        self.parameters.split(", ").map(|parameter| split_name(parameter).1).collect::<Vec<_>>().join(", ")
    }
}

/// The lines of one scene, by where they go.
#[derive(Default)]
pub struct Text {
    /// At the top of both the main and the native file.
    pub shared: Vec<String>,
    /// Prototypes and variables of the main file.
    pub declarations: Vec<String>,
    pub definitions: Vec<String>,
    /// Statements that run before the scene.
    pub setup: Vec<String>,
    pub native: Vec<String>,
    pub startup: Vec<String>,
}

pub struct Writer<'r> {
    recipe: &'r Recipe,
    pub program: Program,
    pub text: Text,
    prefix: String,
    /// Of four choices, how many get their plainest answer. Only a scene that does little has many facts.
    plainness: usize,
    description: Vec<String>,
    /// How often the scene has asked each question.
    asked: HashMap<String, u32>,
    /// The symbols without a prefix that some scene has defined.
    claimed: HashSet<&'static str>,
    names: u32,
}

impl<'r> Writer<'r> {
    pub fn new(recipe: &'r Recipe) -> Self {
        let (program, text, prefix, description, asked, claimed, names) = Default::default();
        Self { recipe, program, text, prefix, plainness: 0, description, asked, claimed, names }
    }

    pub fn scene(&mut self, number: usize, family: &'static str, write: fn(&mut Writer) -> String) {
        (self.prefix, self.names) = (format!("s{number}_"), 0);
        self.plainness = [0, 0, 2, 3][self.roll(&self.prefix, 4)];
        self.asked.clear();
        self.description.clear();
        let body = write(self);
        let mut text = std::mem::take(&mut self.text);
        text.definitions
            .push(format!("NOINLINE static void @run(void) {{ {} {body} }}", text.setup.join(" ")));
        let description = self.description.join(" ");
        let heading = [format!("\n// Scene {number}, {family}: {description}")];
        let join = |parts: &[&[String]]| parts.concat().join("\n").replace('@', &self.prefix) + "\n";
        self.program.main += &join(&[&heading, &text.shared, &text.declarations, &text.definitions]);
        if !text.native.is_empty() {
            self.program.native += &join(&[&heading, &text.shared, &text.native]);
        }
        if !text.startup.is_empty() {
            self.program.startup += &join(&[&heading, &text.startup]);
        }
        self.program.scenes.push(Scene { number, family, description });
    }

    /// A number below `count` that shrinking leaves alone.
    pub fn roll(&self, key: &str, count: usize) -> usize {
        Rng::with_seed(FxBuildHasher.hash_one((self.recipe.seed, key))).usize(..count)
    }

    /// One of `answers`, of which the first is the plainest.
    pub fn pick<T: Copy>(&mut self, question: &str, answers: &[T]) -> T {
        let times = self.asked.entry(question.into()).or_default();
        *times += 1;
        let key = format!("{}{question} {times}", self.prefix);
        let is_plain =
            self.recipe.plain.contains(&key) || self.roll(&format!("{key} plain"), 4) < self.plainness;
        let index = if is_plain { 0 } else { self.roll(&key, answers.len()) };
        self.program.choices.extend((index != 0).then_some(key));
        answers[index]
    }

    /// Picks one of some words, and adds it to the scene's description.
    pub fn choose<'a>(&mut self, question: &str, words: &'a str) -> &'a str {
        let words: Vec<&str> = words.split_whitespace().collect();
        let word = self.pick(question, &words);
        self.description.extend((word != words[0]).then(|| format!("{question}={word}")));
        word
    }

    pub fn chance(&mut self, question: &str) -> bool {
        self.choose(question, "no yes") == "yes"
    }

    /// `text`, or nothing.
    pub fn maybe(&mut self, question: &str, text: impl Into<String>) -> String {
        if self.chance(question) { text.into() } else { String::new() }
    }

    pub fn is(&self, dialect: Dialect) -> bool {
        self.program.dialect == dialect
    }

    pub fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("@{stem}{}", self.names)
    }

    /// Whether this scene is the first that wants to define `symbol`.
    pub fn claim(&mut self, symbol: &'static str) -> bool {
        self.claimed.insert(symbol)
    }

    pub fn declare(&mut self, line: impl Into<String>) {
        self.text.declarations.push(line.into());
    }

    pub fn linkage(&mut self) -> &'static str {
        self.pick("linkage", &["static ", "static ", ""])
    }

    /// Declares a function, which may be visible outside and may be inlined.
    pub fn prototype(&mut self, header: &str) -> Function {
        let (inlining, linkage) = (self.pick("inlining", &["NOINLINE ", "NOINLINE ", ""]), self.linkage());
        self.declare(format!("{inlining}{linkage}{header};"));
        Function::new(header)
    }

    pub fn define(&mut self, function: &Function, body: &str) {
        self.text.definitions.push(format!("{} {{ {body} }}", function.header(&function.name)));
    }

    pub fn function(&mut self, header: &str, body: &str) -> Function {
        self.prototype(header);
        self.text.definitions.push(format!("{header} {{ {body} }}"));
        Function::new(header)
    }

    /// Defines a function with just these specifiers.
    pub fn function_with(&mut self, specifiers: &str, header: &str, body: &str) -> Function {
        self.declare(format!("{specifiers} {header};"));
        self.text.definitions.push(format!("{header} {{ {body} }}"));
        Function::new(header)
    }

    pub fn native_function(&mut self, header: &str, body: &str) -> Function {
        self.declare(format!("{header};"));
        self.text.native.push(format!("{header} {{ {body} }}"));
        Function::new(header)
    }

    /// Defines, in either file, a function that uses nothing of the scene but what is shared.
    pub fn function_anywhere(&mut self, header: &str, body: &str) -> Function {
        match self.choose("file", "main main main main native") {
            "main" => self.function(header, body),
            _ => self.native_function(header, body),
        }
    }
}
