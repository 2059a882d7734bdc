//! Parts of the Earth's surface, as WITHIN names them.
//!
//! The Earth is taken to be a sphere, which is right to about 0.5%. Every longitude meets at a pole,
//! and the longitudes 180 and -180 are one line, so a point there has several spellings. An area
//! holds either all of them or none.

use super::{Op, Operand};
use crate::model::Value;

/// The Earth's mean radius.
const EARTH_METRES: f64 = 6_371_008.8;

/// [`Area::touches`] reaches this much further than it must, so that rounding cannot lose a point.
const SPARE_METRES: f64 = 1.0;
const SPARE_DEGREES: f64 = 1e-9;

/// A place, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Location {
    pub latitude: f64,
    pub longitude: f64,
}

/// What lies between two parallels, and eastwards from one meridian to another. If `east` is less
/// than `west`, it crosses the 180th meridian.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rectangle {
    pub south: f64,
    pub west: f64,
    pub north: f64,
    pub east: f64,
}

/// An area includes its edge.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Area {
    Circle { centre: Location, metres: f64 },
    Box(Rectangle),
}

impl Location {
    /// Gives `None` for any value but a point that is on the Earth.
    pub fn of(value: &Value) -> Option<Self> {
        let &Value::Point(latitude, longitude) = value else { return None };
        let is_on_earth = latitude.abs() <= 90.0 && longitude.abs() <= 180.0;
        is_on_earth.then_some(Self { latitude, longitude })
    }

    /// The distance along the surface, by the haversine formula.
    pub fn metres_to(self, other: Self) -> f64 {
        let degrees_east = degrees_apart(self.longitude, other.longitude);
        metres_between(self.latitude, other.latitude, degrees_east)
    }
}

impl Area {
    /// The area of a WITHIN. It is `None` for any other test, and while an operand is open.
    pub fn of(op: &Op) -> Option<Self> {
        match op {
            Op::Near { metres, centre } => Some(Self::Circle {
                centre: Location::of(centre.value()?)?,
                metres: distance(metres.value()?)?,
            }),
            Op::InBox { south_west, north_east } => {
                let low = Location::of(south_west.value()?)?;
                let high = Location::of(north_east.value()?)?;
                Some(Self::Box(Rectangle {
                    south: low.latitude,
                    west: low.longitude,
                    north: high.latitude,
                    east: high.longitude,
                }))
            }
            _ => None,
        }
    }

    pub fn contains(&self, location: Location) -> bool {
        match self {
            Self::Circle { centre, metres } => centre.metres_to(location) <= *metres,
            Self::Box(rectangle) => rectangle.contains(location),
        }
    }

    /// Whether the area may hold some point of the cell.
    pub fn touches(&self, cell: &Rectangle) -> bool {
        match self {
            Self::Circle { centre, metres } => cell.metres_from(*centre) <= metres + SPARE_METRES,
            Self::Box(rectangle) => rectangle.overlaps(cell),
        }
    }
}

impl Rectangle {
    fn contains(&self, Location { latitude, longitude }: Location) -> bool {
        if latitude < self.south || latitude > self.north {
            return false;
        }
        let is_at_a_pole = latitude.abs() == 90.0;
        let has_other_spelling = longitude.abs() == 180.0 && self.spans(-longitude);
        is_at_a_pole || has_other_spelling || self.spans(longitude)
    }

    fn spans(&self, longitude: f64) -> bool {
        if self.west <= self.east {
            self.west <= longitude && longitude <= self.east
        } else {
            self.west <= longitude || longitude <= self.east
        }
    }

    /// The degrees of longitude from its middle to either side.
    fn half_width(&self) -> f64 {
        let turn = if self.west <= self.east { 0.0 } else { 360.0 };
        (self.east - self.west + turn) / 2.0
    }

    /// The degrees from a meridian to the nearer side, or zero if the meridian passes through.
    fn degrees_from(&self, longitude: f64) -> f64 {
        let middle = self.west + self.half_width();
        (degrees_apart(longitude, middle) - self.half_width()).max(0.0)
    }

    fn overlaps(&self, other: &Self) -> bool {
        let south = self.south.max(other.south);
        let north = self.north.min(other.north);
        if south > north + SPARE_DEGREES {
            return false;
        }
        let share_a_pole = north == 90.0 || south == -90.0;
        let gap = self.degrees_from(other.west + other.half_width()) - other.half_width();
        share_a_pole || gap <= SPARE_DEGREES
    }

    /// The distance from a place to the nearest point of the rectangle.
    ///
    /// That point is on the nearest meridian. It is a corner, or else the place where that meridian
    /// comes closest, which is somewhat nearer to the pole than `from` is.
    fn metres_from(&self, from: Location) -> f64 {
        let degrees_east = self.degrees_from(from.longitude);
        let (sine, cosine) = from.latitude.to_radians().sin_cos();
        let closest = sine.atan2(cosine * degrees_east.to_radians().cos()).to_degrees();

        let latitudes = [self.south, self.north, closest.max(self.south).min(self.north)];
        let distances = latitudes.map(|to| metres_between(from.latitude, to, degrees_east));
        distances.into_iter().fold(f64::INFINITY, f64::min)
    }
}

/// The angle between two meridians, from 0 to 180.
fn degrees_apart(first: f64, second: f64) -> f64 {
    let apart = (first - second).abs() % 360.0;
    apart.min(360.0 - apart)
}

fn metres_between(from_latitude: f64, to_latitude: f64, degrees_east: f64) -> f64 {
    let northwards = haversine(to_latitude - from_latitude);
    let eastwards = parallel_size(from_latitude) * parallel_size(to_latitude);
    let angle = 2.0 * (northwards + eastwards * haversine(degrees_east)).min(1.0).sqrt().asin();
    angle * EARTH_METRES
}

/// The length of a parallel as a share of the equator's. As a sine it is exactly zero at a pole,
/// which the cosine of the latitude is not.
fn parallel_size(latitude: f64) -> f64 {
    (90.0 - latitude.abs()).to_radians().sin()
}

fn haversine(degrees: f64) -> f64 {
    (degrees.to_radians() / 2.0).sin().powi(2)
}

fn distance(value: &Value) -> Option<f64> {
    let metres = match value {
        Value::Int(integer) => *integer as f64,
        Value::Double(double) => *double,
        _ => return None,
    };
    (metres >= 0.0).then_some(metres)
}

/// Says what is wrong with those operands of a WITHIN that have values.
pub(super) fn check_operands(op: &Op) -> Result<(), String> {
    for (position, operand) in op.operands().enumerate() {
        let value = match operand {
            Operand::Binding(_) | Operand::Call(..) => continue,
            Operand::Value(value) => value,
            Operand::List(_) | Operand::Now(_) => &Value::Null,
        };
        let is_distance = position == 0 && matches!(op, Op::Near { .. });
        if is_distance && distance(value).is_none() {
            return Err("WITHIN takes a number of metres, 0 or more".to_owned());
        }
        if !is_distance && Location::of(value).is_none() {
            return Err("expected a point such as GEOPT(35.68, 139.76), with a latitude from -90 \
                        to 90 and then a longitude from -180 to 180"
                .to_owned());
        }
    }

    match Area::of(op) {
        Some(Area::Box(rectangle)) if rectangle.south > rectangle.north => {
            Err("BOX takes the south-west corner first, and then the north-east one".to_owned())
        }
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::query::parse_filter;

    fn holds(within: &str, latitude: f64, longitude: f64) -> bool {
        let filter = parse_filter(&format!("at WITHIN {within}")).unwrap();
        Area::of(&filter.as_test().unwrap().op).unwrap().contains(Location { latitude, longitude })
    }

    #[test]
    fn a_degree_of_a_great_circle_is_111_195_metres() {
        for (centre, latitude, longitude) in
            [("0, 0", 0.0, 1.0), ("0, 179.5", 0.0, -179.5), ("89.5, 10", 89.5, -170.0)]
        {
            assert!(holds(&format!("111196 OF GEOPT({centre})"), latitude, longitude));
            assert!(!holds(&format!("111194 OF GEOPT({centre})"), latitude, longitude));
        }
    }

    #[test]
    fn every_spelling_of_a_point_is_in_the_same_areas() {
        assert!(holds("0 OF GEOPT(90, 0)", 90.0, 77.0));
        assert!(holds("0 OF GEOPT(10, 180)", 10.0, -180.0));
        assert!(holds("BOX(GEOPT(80, 0), GEOPT(90, 1))", 90.0, 77.0));
        assert!(holds("BOX(GEOPT(0, 170.1), GEOPT(1, 180))", 1.0, -180.0));
    }

    #[test]
    fn a_box_runs_eastwards_from_its_first_corner() {
        let across = "BOX(GEOPT(-1, 170), GEOPT(1, -170))";
        assert!(holds(across, 0.0, 175.0) && holds(across, 0.0, -175.0));
        assert!(!holds(across, 0.0, 0.0) && !holds(across, 2.0, 175.0));
    }

    #[test]
    fn operands_that_make_no_area_are_refused() {
        for (within, cause) in [
            ("-1 OF GEOPT(0, 0)", "metres"),
            ("'far' OF GEOPT(0, 0)", "metres"),
            ("5 OF GEOPT(139.76, 35.68)", "latitude"),
            ("BOX(GEOPT(1, 0), GEOPT(0, 1))", "south-west"),
        ] {
            let error = parse_filter(&format!("at WITHIN {within}")).unwrap_err();
            assert!(error.message.contains(cause), "{within}: {}", error.message);
        }
    }
}
