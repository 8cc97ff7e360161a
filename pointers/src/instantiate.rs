//! Makes an instance of a summary: a copy of its constraints, with the arguments of one call and new nodes and objects.

use super::builder::Builder;
use super::constraint::{Access, Action, Base, Constraints, Difference, Exchange, Node, Site, Word, Words};
use super::notes::{Fill, Notes, Query, Role, Touch};
use super::summary::{LOCAL, Summary};

/// What stands for a summary's nodes and objects in one instance.
struct Instance<'b, 'a> {
    builder: &'b mut Builder<'a>,
    nodes: Vec<Option<Word>>,
    objects: Vec<Word>,
}

impl Instance<'_, '_> {
    fn word(&mut self, Word { base, shift }: Word) -> Word {
        let word = match base {
            Base::Node(Node(number)) if number & LOCAL != 0 => {
                *self.nodes[(number & !LOCAL) as usize].get_or_insert_with(|| self.builder.nodes(1).into())
            }
            Base::Object(object) if object.0 & LOCAL != 0 => self.objects[(object.0 & !LOCAL) as usize],
            _ => base.into(),
        };
        self.builder.shifted(word, shift)
    }

    /// For a node that is neither an argument nor read from memory.
    fn node(&mut self, node: Node) -> Node {
        let Base::Node(node) = self.word(node.into()).base else {
            unreachable!("nothing is copied to those")
        };
        node
    }

    fn define(&mut self, node: Node, word: Word) {
        self.nodes[(node.0 & !LOCAL) as usize] = Some(word);
    }

    fn add_constraints(&mut self, all: &Constraints) {
        // The words of a call's result must stay neighbours.
        let results: Vec<Node> = all.sites.iter().map(|site| self.results(&site.exchange)).collect();
        for &Access { base, region, action } in &all.accesses {
            if let Action::Read(node) = action {
                let pointer = self.word(base.into());
                let read = self.builder.read(pointer, region);
                self.define(node, read);
            }
        }
        for &Access { base, region, action } in &all.accesses {
            let action = match action {
                Action::Read(_) => continue,
                Action::Write(word) => Action::Write(self.word(word)),
                bytes => bytes,
            };
            let pointer = self.word(base.into());
            self.builder.out.access(pointer, region, action);
        }
        for &(to, from) in &all.copies {
            let (to, from) = (self.node(to), self.word(from));
            self.builder.out.copy(to, from);
        }
        for (Site { callee, exchange, cause }, result) in all.sites.iter().zip(results) {
            let args = exchange.args.iter().map(|&word| self.word(word)).collect();
            let exchange = Exchange { types: exchange.types.clone(), args, result };
            let site = Site { callee: self.node(*callee), exchange, cause: *cause };
            self.builder.out.sites.push(site);
        }
        let cause = self.builder.out.cause;
        for &(node, cause) in &all.unknowns {
            let node = self.node(node);
            self.builder.out.unknowns.push((node, cause));
        }
        for &(base, cause) in &all.escapes {
            self.builder.out.cause = cause;
            let word = self.word(base.into());
            self.builder.out.escape(word);
        }
        for &(node, cause) in &all.lent {
            self.builder.out.cause = cause;
            let word = self.word(node.into());
            self.builder.out.lend(word);
        }
        for &Difference(words, cause) in &all.differences {
            self.builder.out.cause = cause;
            let words = words.map(|word| self.word(word));
            self.builder.out.subtract(words);
        }
        self.builder.out.cause = cause;
        self.builder.out.called.extend(&all.called);
    }

    fn results(&mut self, exchange: &Exchange) -> Node {
        let count = exchange.types.last().map_or(0, |&ty| self.builder.program.word_count(ty));
        let first = self.builder.nodes(count);
        exchange.result.run(count).zip(first.run(count)).for_each(|(own, new)| self.define(own, new.into()));
        first
    }

    fn add_notes(&mut self, notes: &Notes) {
        for &Touch { base, region, role } in &notes.touches {
            let role = match role {
                Role::Fill(Fill::CopyOf(source)) => Role::Fill(Fill::CopyOf(self.word(source))),
                other => other,
            };
            let pointer = self.word(base.into());
            self.builder.touch(pointer, region, role);
            // What the other instances say of the instruction is then not all.
            if matches!(pointer.base, Base::Unknown | Base::Small | Base::Function(_)) {
                self.builder.notes.touches.push(Touch { base: Base::Unknown, region, role });
            }
        }
        for query in &notes.queries {
            let query = Query { callee: self.node(query.callee), ..query.clone() };
            self.builder.notes.queries.push(query);
        }
        self.builder.notes.functions.extend(&notes.functions);
    }
}

impl Builder<'_> {
    /// Adds an instance of a summary for these arguments, and returns its result.
    pub fn instantiate(&mut self, summary: &Summary, args: &[Word]) -> Words {
        let mut nodes: Vec<_> = args.iter().copied().map(Some).collect();
        nodes.resize(summary.locals.node_count as usize, None);
        let objects = summary.locals.objects.iter().map(|&allocation| self.object(allocation)).collect();
        let mut instance = Instance { builder: self, nodes, objects };
        instance.add_constraints(&summary.constraints);
        instance.add_notes(&summary.notes);
        summary.results.iter().map(|&word| instance.word(word)).collect()
    }
}
