//! Building a filter by choosing its property, operator and value, each from the real data.

use super::app::{App, Overlay};
use super::builder::{Row, splice};
use super::picker::{Answer, Item, Picker, Typed};
use crate::explore::{Report, Request, Tone, Verdict};
use crate::formats::{cell_text, parse_as};
use crate::model::text::{joined, thousands};
use crate::model::{KEY, Type, Value};
use crate::query::pattern::Pattern;
use crate::query::{self, Filter, Literal, Query, quote_name};

/// Where a new filter goes.
#[derive(Clone, Copy)]
pub enum Place {
    End,
    /// As another side of this conjunct.
    Or(usize),
    Instead(usize, Option<usize>),
}

/// What an operator takes.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    /// Usually a stored value.
    Member,
    Members,
    /// Usually a typed value.
    Bound,
    Bounds,
    /// Text, put between these wildcards.
    Text(&'static str, &'static str),
    /// Text as typed, with an example of it.
    Verbatim(&'static str),
}

/// The name in the list, the GQL with `{}` for the value, and what the value is.
type Operator = (&'static str, &'static str, Takes);

const COMPARISONS: [Operator; 11] = [
    ("=", "= {}", Takes::Member),
    ("!=", "!= {}", Takes::Member),
    ("<", "< {}", Takes::Bound),
    ("<=", "<= {}", Takes::Bound),
    (">", "> {}", Takes::Bound),
    (">=", ">= {}", Takes::Bound),
    ("between", "BETWEEN {}", Takes::Bounds),
    ("in", "IN ARRAY({})", Takes::Members),
    ("not in", "NOT IN ARRAY({})", Takes::Members),
    ("is null", "IS NULL", Takes::Nothing),
    ("is missing", "IS MISSING", Takes::Nothing),
];
const SEARCHES: [Operator; 6] = [
    ("contains", "LIKE {}", Takes::Text("%", "%")),
    ("contains, in any case", "ILIKE {}", Takes::Text("%", "%")),
    ("starts with", "LIKE {}", Takes::Text("", "%")),
    ("ends with", "LIKE {}", Takes::Text("%", "")),
    ("has the words", "MATCH {}", Takes::Verbatim("apple pie")),
    ("like", "LIKE {}", Takes::Verbatim("a_c%")),
];
const PERIODS: [Operator; 4] = [
    ("in the year", "IN YEAR({})", Takes::Verbatim("2018")),
    ("in the month", "IN MONTH({})", Takes::Verbatim("2018-02")),
    ("in the week", "IN WEEK({})", Takes::Verbatim("2018-W05")),
    ("on the day", "IN DAY({})", Takes::Verbatim("2018-02-01")),
];

/// Typed text as a GQL operand of the property's type. Quoted text, a call and `@name` stay as they are.
pub fn literal_of(text: &str, of_type: Option<Type>) -> Result<String, String> {
    let text = text.trim();
    let explicit = text.starts_with(['\'', '@'])
        || text == "NULL"
        || text.contains('(')
        || of_type.is_none_or(|of| of == Type::Null);
    match (query::parse_value(text), of_type.filter(|of| *of != Type::Null).unwrap_or(Type::String))
    {
        (Ok(operand), _) if explicit => Ok(operand.to_string()),
        (_, of) => {
            parse_as(text, of).map(|value| Literal(&value).to_string()).ok_or_else(|| match of {
                Type::Timestamp => {
                    "expected a time such as 2018, 2018-02-01 or NOW() - INTERVAL 7 DAY".to_owned()
                }
                _ => format!("this property holds {of}s"),
            })
        }
    }
}

fn filter_of(property: &str, (_, template, _): Operator, operand: &str) -> Result<Filter, String> {
    query::parse_filter(&format!("{} {}", quote_name(property), template.replace("{}", operand)))
        .map_err(|error| error.message)
}

fn typed_filter(
    property: &str,
    operator: Operator,
    of_type: Option<Type>,
    text: &str,
) -> Result<Filter, String> {
    let each = |parts: Vec<&str>, joint| {
        parts
            .into_iter()
            .map(|part| literal_of(part, of_type))
            .collect::<Result<Vec<_>, _>>()
            .map(|all| all.join(joint))
    };
    let operand = match operator.2 {
        Takes::Nothing => String::new(),
        Takes::Member | Takes::Bound => literal_of(text, of_type)?,
        Takes::Members => each(text.split(',').collect(), ", ")?,
        Takes::Bounds => each(
            text.split_once(" and ")
                .or(text.split_once(','))
                .map(|(low, high)| vec![low, high])
                .ok_or("type two values, as LOW, HIGH")?,
            " AND ",
        )?,
        Takes::Text(before, after) => {
            Literal(&Value::Text(format!("{before}{}{after}", Pattern::quote(text)))).to_string()
        }
        Takes::Verbatim(_) if text.trim().starts_with("NOW(") => text.to_owned(),
        Takes::Verbatim(_) => Literal(&Value::text(text.trim())).to_string(),
    };
    filter_of(property, operator, &operand)
}

impl Place {
    /// Returns the conjunct that now holds the filter.
    fn put(self, query: &mut Query, filter: Filter) -> usize {
        let old = |at: usize| query.filter.conjuncts().get(at).cloned();
        let (at, side, new) = match self {
            Self::Or(at) => (at, None, Filter::any(old(at).into_iter().chain([filter]))),
            Self::Instead(at, side) => (at, side, filter),
            Self::End => {
                query.filter = Filter::all([query.filter.clone(), filter]);
                return query.filter.conjuncts().len().saturating_sub(1);
            }
        };
        splice(query, at, side, Some(new));
        at
    }
}

impl App {
    pub fn put_filter(&mut self, place: Place, filter: Filter) {
        let mut at = 0;
        self.edit(|query, _| at = place.put(query, filter));
        self.select_row(Row::Clause(at, None));
    }

    /// The kind's properties, stored ones first, each with its type and coverage.
    pub fn property_items(&self) -> (Vec<String>, Vec<Item>) {
        let stats = self.stats();
        let mut properties: Vec<_> = stats.properties.iter().collect();
        properties.sort_by_key(|(_, own)| own.derived);
        let listed = properties.into_iter().map(|(name, own)| {
            let note = if own.derived {
                "derived "
            } else if own.indexed == 0 {
                "unindexed "
            } else {
                ""
            };
            (
                name.clone(),
                Item::new(
                    name,
                    format!(
                        "{note}{} {:>4}%",
                        own.describe_types(),
                        own.entities * 100 / stats.entities.max(1)
                    ),
                ),
            )
        });
        listed.chain([(KEY.to_owned(), Item::new(KEY, "key  100%"))]).unzip()
    }

    pub fn choose_property(&mut self, title: &str, then: impl Fn(&mut Self, String) + 'static) {
        let (names, items) = self.property_items();
        let picker = Picker::new(title, Typed::Last, move |app, answer| {
            match answer {
                Answer::Text(name) if name.trim().is_empty() => Err("type a property".to_owned()),
                Answer::Text(name) => Ok(name.trim().to_owned()),
                Answer::Items(picked) => Ok(names[picked[0]].clone()),
            }
            .map(|name| then(app, name))
        });
        self.pick(
            picker
                .with_items(items)
                .with_preview(|name| Ok(format!("a property with no data: {name}"))),
        );
    }

    pub fn add_filter(&mut self) {
        self.choose_filter_property(Place::End);
    }

    pub fn choose_filter_property(&mut self, place: Place) {
        self.choose_property("Filter on", move |app, property| {
            app.choose_operator(place, property)
        });
    }

    pub fn type_of(&self, property: &str) -> Option<Type> {
        if property == KEY { Some(Type::Key) } else { self.stats().main_type(property) }
    }

    pub fn choose_operator(&mut self, place: Place, property: String) {
        let of_type = self.type_of(&property);
        let extra: &[Operator] = match of_type {
            Some(Type::Timestamp) => &PERIODS,
            Some(Type::String) | None => &SEARCHES,
            _ => &[],
        };
        let operators: Vec<_> =
            COMPARISONS[..2].iter().chain(extra).chain(&COMPARISONS[2..]).copied().collect();
        let items =
            operators.iter().map(|operator| self.forecast(place, &property, *operator)).collect();
        let title = format!("{property} …, under {}", self.request.profile.name);
        self.pick(Picker::list(title, items, move |app, at| {
            app.choose_value(place, property.clone(), operators[at])
        }));
    }

    /// What the profile would say with this operator, whatever the value.
    fn forecast(&self, place: Place, property: &str, operator: Operator) -> Item {
        let operand = match operator.2 {
            Takes::Bounds => "@low AND @high",
            Takes::Members => "@one, @other",
            _ => "@value",
        };
        let mut query = self.tree.clone();
        if let Ok(filter) = filter_of(property, operator, operand) {
            place.put(&mut query, filter);
        }
        let trial = Report::judge(
            &Request { gql: query.to_string(), ..self.request.clone() },
            Some(self.workspace.snapshot()),
        );
        let is_new = |message: &String| {
            self.current.diagnostics.iter().all(|known| known.message != *message)
        };
        let mut faults = trial.diagnostics.iter().filter(|it| it.is_error()).map(|it| &it.message);
        let (verdict, words) = match (trial.verdict, faults.find(|message| is_new(message))) {
            (Verdict::Ok, _) => (Verdict::Ok, "runs".to_owned()),
            (Verdict::NeedsIndex, _) => (Verdict::NeedsIndex, "needs an index".to_owned()),
            (_, Some(message)) => (Verdict::Rejected, message.clone()),
            (_, None) => (Verdict::Ok, "breaks no further rule".to_owned()),
        };
        Item::new(operator.0, format!("{words} {}", verdict.mark()))
            .toned(Tone::of_verdict(verdict))
    }

    fn choose_value(&mut self, place: Place, property: String, operator: Operator) {
        let (of_type, takes) = (self.type_of(&property), operator.2);
        if takes == Takes::Nothing {
            return filter_of(&property, operator, "")
                .into_iter()
                .for_each(|filter| self.put_filter(place, filter));
        }
        let title = format!("{property} {}", operator.0);
        let (for_answer, for_preview) = (property.clone(), property.clone());
        let chooses_stored = matches!(takes, Takes::Member | Takes::Members)
            && matches!(of_type, Some(Type::String | Type::Boolean));
        let picker = Picker::new(
            &title,
            if chooses_stored { Typed::Last } else { Typed::First },
            move |app, answer| {
                let filter = match answer {
                    Answer::Text(text) => typed_filter(&for_answer, operator, of_type, &text)?,
                    Answer::Items(picked) => {
                        let top = app
                            .distributions
                            .get(&for_answer)
                            .map(|known| &known.top[..])
                            .unwrap_or_default();
                        filter_of(
                            &for_answer,
                            operator,
                            &joined(
                                picked
                                    .iter()
                                    .filter_map(|at| top.get(*at))
                                    .map(|(value, _)| Literal(value)),
                                ", ",
                            ),
                        )?
                    }
                };
                app.put_filter(place, filter);
                Ok(())
            },
        );
        let picker = picker.with_preview(move |text| {
            typed_filter(&for_preview, operator, of_type, text).map(|filter| filter.to_string())
        });
        self.pick(match takes {
            Takes::Members => picker
                .with_marks()
                .with_help("Mark values with Tab, or type them with commas between."),
            Takes::Bounds => picker.with_help("Type two values, as LOW, HIGH."),
            Takes::Text(..) => picker.with_help("Type the text to look for."),
            Takes::Verbatim(example) => picker.with_help(format!("For example: {example}")),
            _ => picker.with_help("Type a value, or choose a stored one."),
        });
        if matches!(takes, Takes::Member | Takes::Members | Takes::Bound) {
            self.with_distribution(&property, move |app, distribution| match &mut app.overlay {
                Some(Overlay::Picker(picker)) if picker.is_titled(&title) => {
                    picker.set_items(
                        distribution
                            .top
                            .iter()
                            .map(|(value, count)| Item::new(&cell_text(value), thousands(*count)))
                            .collect(),
                    );
                }
                _ => {}
            });
        }
    }
}
