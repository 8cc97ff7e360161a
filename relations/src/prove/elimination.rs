//! Shows that linear constraints have no solution in the integers, by Fourier-Motzkin elimination.
//!
//! Equations are solved exactly first, as in Pugh's Omega test. Each inequality is rounded to the integers. Whatever
//! grows too large or too many is dropped, which can only leave a contradiction unfound.

use smallvec::SmallVec;

use crate::linear::{INFINITE, Interval, Linear, Var, balanced};

/// The most inequalities that are kept, and the most changes of variable that one equation gets.
const MAX_ROWS: usize = 192;
const MAX_REDUCTIONS: usize = 16;

/// The decisions of a search that something rests on, one bit for each.
pub(super) type Reasons = u64;

/// The constraint that a form is zero, or at most zero.
#[derive(Clone, Debug)]
pub(super) struct Row {
    pub form: Linear,
    pub is_equation: bool,
    pub reasons: Reasons,
}

/// What is known of one variable alone.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub range: Interval,
    /// For the lower and for the upper bound.
    pub reasons: [Reasons; 2],
}

/// The bounds of all variables, by their numbers.
#[derive(Clone, Default)]
pub(super) struct Ranges(pub Vec<Bounds>);

impl Ranges {
    pub fn range(&self, var: Var) -> Interval {
        self.0[var.0 as usize].range
    }

    pub fn interval(&self, form: &Linear) -> Interval {
        form.interval(|var| self.range(var))
    }

    /// What the least value of a form rests on.
    pub fn reasons_of_least(&self, form: &Linear) -> Reasons {
        form.terms
            .iter()
            .fold(0, |all, term| all | self.0[term.0.0 as usize].reasons[usize::from(term.1 < 0)])
    }

    /// Takes in that `coefficient * var + rest <= 0`, and returns whether that is news.
    pub fn restrict(
        &mut self,
        (var, coefficient): (Var, i128),
        rest: i128,
        reasons: Reasons,
    ) -> Result<bool, Reasons> {
        let bounds = &mut self.0[var.0 as usize];
        let most = if coefficient.abs() == 1 { -rest } else { (-rest).div_euclid(coefficient.abs()) };
        match coefficient > 0 {
            true if most < bounds.range.high => (bounds.range.high, bounds.reasons[1]) = (most, reasons),
            false if -most > bounds.range.low => (bounds.range.low, bounds.reasons[0]) = (-most, reasons),
            _ => return Ok(false),
        }
        if bounds.range.is_empty() { Err(bounds.reasons[0] | bounds.reasons[1]) } else { Ok(true) }
    }

    /// Forgets the bounds of a variable, and returns them as rows.
    fn take(&mut self, var: Var) -> impl Iterator<Item = Row> + use<> {
        let free = Bounds { range: Interval::ALL, reasons: [0; 2] };
        let Bounds { range, reasons } = std::mem::replace(&mut self.0[var.0 as usize], free);
        let sides = [(-1, -range.low, reasons[0]), (1, range.high, reasons[1])].into_iter();
        sides.filter(|side| side.1.abs() < INFINITE >> 4).map(move |(sign, most, reasons)| Row {
            form: Linear { terms: [(var, sign)].into_iter().collect(), constant: -most },
            is_equation: false,
            reasons,
        })
    }
}

struct System<'s> {
    rows: Vec<Row>,
    bounds: Ranges,
    work: &'s mut usize,
}

impl System<'_> {
    /// Replaces a variable everywhere, its bounds too.
    fn substitute(&mut self, var: Var, value: &Linear, reasons: Reasons) {
        self.rows.extend(self.bounds.take(var));
        *self.work += self.rows.len() / 4;
        self.rows.retain_mut(|row| {
            row.form.coefficient(var) == 0 || {
                row.reasons |= reasons;
                row.form.substitute(var, value).map(|form| row.form = form).is_some()
            }
        });
    }

    fn solve_equations(&mut self) -> Result<(), Reasons> {
        while let Some(index) = self.rows.iter().position(|row| row.is_equation) {
            let Row { mut form, mut reasons, .. } = self.rows.swap_remove(index);
            self.insert_constants(&mut form, &mut reasons);
            for _ in 0..MAX_REDUCTIONS {
                form = form.into_equation().ok_or(reasons)?;
                // Of equals, the latest variable is the one that the equation defines.
                let Some(&(var, least)) = form.terms.iter().rev().min_by_key(|term| term.1.abs()) else {
                    break;
                };
                if least.abs() == 1 {
                    let rest = form.filter(|other, _| other != var);
                    self.substitute(var, &if least > 0 { -&rest } else { rest }, reasons);
                    break;
                }
                // A step of Euclid's algorithm: the variable takes in as much of the others as it can.
                let share = |&(other, coefficient): &(Var, i128)| match other == var {
                    true => (var, 1),
                    false => (other, (balanced(coefficient, least.abs()) - coefficient) / least),
                };
                let value = Linear {
                    terms: form.terms.iter().map(share).filter(|term| term.1 != 0).collect(),
                    constant: 0,
                };
                self.substitute(var, &value, 0);
                let Some(reduced) = form.substitute(var, &value) else { break };
                form = reduced;
            }
        }
        Ok(())
    }

    /// Replaces the variables that have one value.
    fn insert_constants(&self, form: &mut Linear, reasons: &mut Reasons) {
        let with_value = |&(var, _): &(Var, i128)| Some((var, self.bounds.range(var).as_constant()?));
        while let Some((var, value)) = form.terms.iter().find_map(with_value)
            && let Some(shorter) = form.substitute(var, &value.into())
        {
            let why = self.bounds.0[var.0 as usize].reasons;
            (*form, *reasons) = (shorter, *reasons | why[0] | why[1]);
        }
    }

    /// Keeps an inequality, unless the bounds can say it.
    fn add(&mut self, mut form: Linear, mut reasons: Reasons) -> Result<(), Reasons> {
        *self.work += 1;
        self.insert_constants(&mut form, &mut reasons);
        let form = form.tightened();
        let values = self.bounds.interval(&form);
        if values.low > 0 {
            return Err(reasons | self.bounds.reasons_of_least(&form));
        } else if values.high <= 0 {
            return Ok(());
        } else if let [term] = form.terms[..] {
            return self.bounds.restrict(term, form.constant, reasons).map(drop);
        }
        match self.rows.iter().position(|row| row.form.terms == form.terms) {
            Some(index) if self.rows[index].form.constant >= form.constant => {}
            Some(index) => self.rows[index] = Row { form, is_equation: false, reasons },
            None if self.rows.len() < MAX_ROWS => self.rows.push(Row { form, is_equation: false, reasons }),
            None => {}
        }
        Ok(())
    }

    /// The variable whose elimination makes the fewest rows. One with coefficients of 1 loses nothing, so those go first.
    fn cheapest(&self) -> Option<Var> {
        let mut counts = vec![([0usize; 2], [0u32; 2]); self.bounds.0.len()];
        for &(var, coefficient) in self.rows.iter().flat_map(|row| &row.form.terms) {
            let (rows, sizes) = &mut counts[var.0 as usize];
            let side = usize::from(coefficient > 0);
            (rows[side], sizes[side]) = (rows[side] + 1, sizes[side].max(coefficient.unsigned_abs().ilog2()));
        }
        let used = counts.into_iter().zip(0..).filter(|entry| entry.0.0 != [0, 0]);
        let cost = |([below, above], [a, b]): ([usize; 2], [u32; 2])| (a.min(b), below * above);
        used.min_by_key(|entry| cost(entry.0)).map(|entry| Var(entry.1))
    }

    fn eliminate(&mut self) -> Result<(), Reasons> {
        for row in std::mem::take(&mut self.rows) {
            self.add(row.form, row.reasons)?;
        }
        while let Some(var) = self.cheapest() {
            *self.work += self.rows.len() / 4;
            let mut rows: Vec<Row> = self.rows.extract_if(.., |row| row.form.coefficient(var) != 0).collect();
            let mixed = rows.len();
            rows.extend(self.bounds.take(var));
            let coefficients: SmallVec<[i128; 16]> =
                rows.iter().map(|row| row.form.coefficient(var)).collect();
            let coefficients = &coefficients[..];
            for (first, (above, &a)) in
                rows.iter().zip(coefficients).enumerate().filter(|entry| *entry.1.1 > 0)
            {
                // The two bounds say nothing together.
                let others = if first < mixed { &rows[..] } else { &rows[..mixed] };
                for (below, b) in others
                    .iter()
                    .zip(coefficients)
                    .filter(|entry| *entry.1 < 0)
                    .map(|entry| (entry.0, -entry.1))
                {
                    let common = if a == b {
                        a
                    } else if a == 1 || b == 1 {
                        1
                    } else {
                        num_integer::gcd(a, b)
                    };
                    let (x, y) = if common == 1 { (b, a) } else { (b / common, a / common) };
                    if let Some(form) = Linear::combine(x, &above.form, y, &below.form) {
                        self.add(form, above.reasons | below.reasons)?;
                    }
                }
            }
        }
        Ok(())
    }
}

/// Fails, with what that rests on, if the rows have no solution within the bounds. It adds its steps to `work`.
pub(super) fn check(rows: &[Row], bounds: &Ranges, work: &mut usize) -> Result<(), Reasons> {
    let mut system = System { rows: rows.to_vec(), bounds: bounds.clone(), work };
    system.solve_equations()?;
    system.eliminate()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_systems_without_a_solution_are_refuted_and_most_of_those_are() {
        let (mut random, mut empty, mut refuted) = (fastrand::Rng::with_seed(1), 0, 0);
        for _ in 0..4000 {
            let row = |number: u32| {
                let terms =
                    (0..3).map(|var| (Var(var), random.i128(-5..=5))).filter(|term| term.1 != 0).collect();
                let form = Linear { terms, constant: random.i128(-12..=12) };
                Row { form, is_equation: random.u8(..5) == 0, reasons: 1 << number }
            };
            let rows: Vec<Row> = (0..4).map(row).collect();
            let has_solution = |reasons: Reasons| {
                (0..9 * 9 * 9).any(|point: i128| {
                    rows.iter().filter(|row| row.reasons & reasons != 0).all(|row| {
                        let value =
                            row.form.interval(|var| Interval::at(point / 9i128.pow(var.0) % 9 - 4)).low;
                        value == 0 || value < 0 && !row.is_equation
                    })
                })
            };
            let bounds = Ranges(vec![Bounds { range: Interval::new(-4, 4), reasons: [0; 2] }; 3]);
            empty += usize::from(!has_solution(!0));
            if let Err(reasons) = check(&rows, &bounds, &mut 0) {
                assert!(!has_solution(reasons), "{rows:?}");
                refuted += 1;
            }
        }
        assert!(empty > 1000 && refuted * 10 > empty * 9, "{refuted} of {empty}");
    }
}
