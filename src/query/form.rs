//! The choices that the explorer's builder can hold beside a plain query: optional filters, and
//! other orders to offer.

use super::{Filter, Query, Sort, Template};
use crate::model::text::joined;
use crate::model::unique;

#[derive(Clone, Debug, Default)]
pub struct Form {
    /// Each holds conjuncts that are left out together.
    optional: Vec<Vec<Filter>>,
    pub other_orders: Vec<Vec<Sort>>,
}

impl Form {
    /// Beside the first shape.
    pub fn of(template: &Template) -> Self {
        let queries: Vec<_> =
            template.shapes.iter().flat_map(|shape| &shape.written.query).collect();
        let Some(first) = queries.first() else { return Self::default() };
        let presence = |part: &Filter| -> Vec<_> {
            queries.iter().map(|it| it.filter.conjuncts().contains(part)).collect()
        };
        let mut optional: Vec<Vec<Filter>> = Vec::new();
        for part in first.filter.conjuncts().iter().filter(|part| presence(part).contains(&false)) {
            match optional.iter_mut().find(|group| presence(&group[0]) == presence(part)) {
                Some(group) => group.push(part.clone()),
                None => optional.push(vec![part.clone()]),
            }
        }
        let spelled = unique(queries.iter().map(|it| joined(&it.order, ", ")));
        let order = |text: &String| {
            Some(queries.iter().find(|it| joined(&it.order, ", ") == *text)?.order.clone())
        };
        Self {
            optional,
            other_orders: spelled[1..]
                .iter()
                .filter(|it| !it.is_empty())
                .filter_map(order)
                .collect(),
        }
    }

    fn group_of(&self, conjunct: &Filter) -> Option<usize> {
        self.optional.iter().position(|group| group.contains(conjunct))
    }

    pub fn is_optional(&self, conjunct: &Filter) -> bool {
        self.group_of(conjunct).is_some()
    }

    /// The two ends of a range go together.
    pub fn toggle(&mut self, conjunct: &Filter, whole: &Filter) {
        if let Some(group) = self.group_of(conjunct) {
            self.optional.remove(group);
        } else if let Some(clause) =
            whole.clauses().iter().find(|it| it.conjuncts().contains(conjunct))
        {
            self.optional.push(clause.conjuncts().to_vec());
        }
    }

    /// So that a filter that is changed stays optional.
    pub fn replace(&mut self, old: &Filter, new: &[Filter]) {
        if let Some(group) = self.group_of(old) {
            self.optional[group].extend_from_slice(new);
        }
    }

    /// `None` if it adds no choice to `query`.
    pub fn write(&self, query: &Query) -> Option<String> {
        let (plain, conjuncts) = (query.to_string(), query.filter.conjuncts());
        let spelled = |part: &Filter| {
            if matches!(part, Filter::Or(_)) { format!("({part})") } else { part.to_string() }
        };
        let mut filter = String::new();
        for run in conjuncts.chunk_by(|a, b| self.group_of(a) == self.group_of(b)) {
            let text = format!(
                "{}{}",
                if filter.is_empty() { "" } else { "AND " },
                joined(run.iter().map(spelled), " AND ")
            );
            filter += &if self.is_optional(&run[0]) {
                format!(" [[{text}]]")
            } else {
                format!(" {text}")
            };
        }
        let mut text = plain.clone();
        if conjuncts.iter().any(|part| self.is_optional(part)) {
            text =
                text.replacen(&format!(" WHERE {}", query.filter), &format!(" WHERE{filter}"), 1);
        }
        let order = format!(" ORDER BY {}", joined(&query.order, ", "));
        if let Some(at) = text.rfind(&order).filter(|_| !self.other_orders.is_empty()) {
            let all = [&query.order]
                .into_iter()
                .chain(&self.other_orders)
                .map(|sorts| joined(sorts, ", "));
            text.replace_range(
                at..at + order.len(),
                &format!(" ORDER BY [[{}]]", joined(all, " | ")),
            );
        }
        Some(text).filter(|text| *text != plain)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::Defaults;

    #[test]
    fn a_form_is_written_as_it_was_read() {
        for text in [
            "SELECT * FROM K WHERE [[a = 1]] AND b = 2 [[AND c >= @low AND c < @high]] [[AND (d = 1 OR e = 2)]] LIMIT 5",
            "SELECT * FROM K WHERE a = ' ORDER BY a' ORDER BY [[a | b DESC, c | d]] LIMIT 5",
        ] {
            let template = Template::parse(text, &Defaults::default());
            let first = template.shapes[0].written.query.as_ref().unwrap();
            assert_eq!(Form::of(&template).write(first).as_deref(), Some(text));
        }
    }
}
