//! Works out the order that a caller passes as a `Sort` or a `Pageable`.
//!
//! ```text
//! PageRequest.of(page, 20, Sort.by("date").descending().and(Sort.by("id")))   →   date DESC, id
//! ```
//!
//! A variable is followed only if it is given a value once. Anything else is unknown.

use super::java::{JavaFiles, JavaNode, StepBudget, last_part};
use crate::model::Direction;
use crate::query::Sort;

/// The properties are named as the entity's fields are, and not as they are stored.
pub fn order_of<'a>(value: JavaNode<'a>, java: &'a JavaFiles<'a>) -> Option<Vec<Sort>> {
    SortReader { java, budget: StepBudget::default() }.order(value)
}

struct SortReader<'a> {
    java: &'a JavaFiles<'a>,
    budget: StepBudget,
}

impl<'a> SortReader<'a> {
    fn order(&mut self, value: JavaNode<'a>) -> Option<Vec<Sort>> {
        self.budget.spend()?;
        let arguments = value.list("arguments");
        match value.kind() {
            "parenthesized_expression" => self.order(*value.children().first()?),
            "identifier" | "field_access" => self.order(self.java.value_of(value)?),
            "method_invocation" => self.call(value, &arguments),
            "object_creation_expression" => match value.type_name() {
                "Sort" | "Order" => self.listed(&arguments, Direction::Asc),
                "PageRequest" => self.page(&arguments),
                _ => None,
            },
            _ => None,
        }
    }

    fn call(&mut self, call: JavaNode<'a>, arguments: &[JavaNode<'a>]) -> Option<Vec<Sort>> {
        // The class is left out where the method is imported by itself.
        match (last_part(call.field_text("object")), call.name()) {
            ("Sort" | "Order" | "", "by" | "asc" | "unsorted") => {
                self.listed(arguments, Direction::Asc)
            }
            ("Order" | "", "desc") => self.listed(arguments, Direction::Desc),
            ("List", "of") | ("Arrays", "asList") | ("Pageable", "unpaged") => {
                self.listed(arguments, Direction::Asc)
            }
            ("PageRequest", "of") => self.page(arguments),
            ("PageRequest" | "Pageable", "ofSize") => Some(Vec::new()),
            (_, "withSort") => self.listed(arguments, Direction::Asc),
            (_, "withPage" | "next" | "first") => self.order(call.field("object")?),
            (_, "ascending") => self.turned(call.field("object")?, Direction::Asc),
            (_, "descending") => self.turned(call.field("object")?, Direction::Desc),
            (_, "and") => {
                let mut order = self.order(call.field("object")?)?;
                order.extend(self.order(*arguments.first()?)?);
                Some(order)
            }
            _ => None,
        }
    }

    /// A page's number and its size come before its order.
    fn page(&mut self, arguments: &[JavaNode<'a>]) -> Option<Vec<Sort>> {
        self.listed(arguments.get(2..)?, Direction::Asc)
    }

    fn turned(&mut self, value: JavaNode<'a>, direction: Direction) -> Option<Vec<Sort>> {
        let order = self.order(value)?;
        Some(order.iter().map(|sort| Sort::new(&sort.property, direction)).collect())
    }

    /// Reads arguments that are names of properties or whole sorts. A direction may come first.
    fn listed(
        &mut self,
        arguments: &[JavaNode<'a>],
        mut direction: Direction,
    ) -> Option<Vec<Sort>> {
        let mut order = Vec::new();
        for argument in arguments {
            match last_part(argument.text()) {
                "ASC" if argument.kind() != "ternary_expression" => direction = Direction::Asc,
                "DESC" if argument.kind() != "ternary_expression" => direction = Direction::Desc,
                _ => match self.java.string(*argument, &mut self.budget) {
                    Some(property) => order.push(Sort::new(&property, direction)),
                    None => order.extend(self.order(*argument)?),
                },
            }
        }
        Some(order)
    }
}
