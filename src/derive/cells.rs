//! A search of an area as equalities on the geohash cells that hold each point.
//!
//! A geohash names a cell of a grid over the Earth, and each further character picks one of the 32
//! cells inside it. A point in Tokyo saves `x`, `xn`, `xn7`, `xn76` and so on. A search asks for any
//! of the cells that its area touches, which may be of several sizes, and the client then drops the
//! points that are in a cell but outside the area.

use geohash::Coord;
use serde::{Deserialize, Serialize};

use super::{Derivation, Lookup, Technique, Term};
use crate::model::{Entity, Value};
use crate::query::{Area, Filter, Location, Rectangle};

/// The characters of a geohash, in order.
const ALPHABET: &str = "0123456789bcdefghjkmnpqrstuvwxyz";

/// A cell of this many characters is about five metres wide, and no search is finer than that.
const MAX_PRECISION: usize = 9;

/// The crate wraps the north pole round to the south, and 180° to -180°, so a point is kept this
/// many degrees short of both.
const SHORT_OF_THE_EDGE: f64 = 1e-10;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cells {
    pub source: String,
    /// The length of the longest geohash that is saved. Every shorter one is saved too.
    #[serde(default = "Cells::usual_precision")]
    pub precision: usize,
    /// The most cells that one search asks for. More fit the area better, and take more scans.
    #[serde(default = "Cells::usual_max_cells")]
    pub max_cells: usize,
}

impl Cells {
    /// The smallest cells are then about 38 metres by 19.
    fn usual_precision() -> usize {
        8
    }

    pub(super) fn usual_max_cells() -> usize {
        Lookup::MAX_ALTERNATIVES
    }

    pub(super) fn technique(source: &str, max_cells: usize) -> Technique {
        let precision = Self::usual_precision();
        Technique::Cells(Self { source: source.to_owned(), precision, max_cells })
    }

    /// Cells that together hold the area, or `None` if even the largest are too many.
    ///
    /// It replaces cells by those inside them that the area touches, one size after another, for as
    /// long as there is room. A cell that the area barely enters goes first, since it wastes most.
    fn covering(&self, area: &Area) -> Option<Vec<String>> {
        let mut cells = touched_inside("", area);
        if cells.len() > self.max_cells {
            return None;
        }

        for length in 1..self.precision {
            let mut splits = Vec::new();
            for cell in cells.iter().filter(|cell| cell.len() == length) {
                let inner = touched_inside(cell, area);
                splits.push((inner.len(), cell.clone(), inner));
            }
            splits.sort();

            for (count, cell, inner) in splits {
                if cells.len() - 1 + count <= self.max_cells {
                    cells.retain(|kept| *kept != cell);
                    cells.extend(inner);
                }
            }
        }
        cells.sort();
        Some(cells)
    }
}

/// Those of the 32 cells inside `cell` that the area touches.
fn touched_inside(cell: &str, area: &Area) -> Vec<String> {
    let mut inner: Vec<_> = ALPHABET.chars().map(|last| format!("{cell}{last}")).collect();
    inner.retain(|cell| rectangle_of(cell).is_none_or(|rectangle| area.touches(&rectangle)));
    inner
}

fn rectangle_of(cell: &str) -> Option<Rectangle> {
    let corners = geohash::decode_bbox(cell).ok()?;
    let (low, high) = (corners.min(), corners.max());
    Some(Rectangle { south: low.y, west: low.x, north: high.y, east: high.x })
}

fn geohash_of(location: Location, precision: usize) -> Option<String> {
    let x = location.longitude.min(180.0 - SHORT_OF_THE_EDGE);
    let y = location.latitude.min(90.0 - SHORT_OF_THE_EDGE);
    geohash::encode(Coord { x, y }, precision).ok()
}

impl Derivation for Cells {
    fn describe(&self) -> String {
        format!("geohash cells of {}, up to {} for a search", self.source, self.max_cells)
    }

    fn sources(&self) -> Vec<&str> {
        vec![&self.source]
    }

    /// Like WITHIN, this sees unindexed points too.
    fn derive(&self, entity: &Entity, emit: &mut dyn FnMut(Term<'_>)) {
        entity.properties.visit_path(&self.source, &mut |value, _| {
            let Some(location) = Location::of(value) else { return };
            let Some(smallest) = geohash_of(location, self.precision) else { return };
            for length in 1..=smallest.len() {
                emit(Term::Text(&smallest[..length]));
            }
        });
    }

    fn lookup(&self, clause: &Filter) -> Option<Lookup> {
        let test = clause.as_test().filter(|test| test.property == self.source)?;
        let cells = self.covering(&Area::of(&test.op)?)?;
        Lookup::any(cells.into_iter().map(Value::Text).collect(), false)
    }

    fn validate(&self) -> Result<(), String> {
        if !(1..=MAX_PRECISION).contains(&self.precision) {
            return Err(format!("precision must be from 1 to {MAX_PRECISION}"));
        }
        // Even a small area touches four cells where they meet, and eight at a pole.
        if !(8..=Lookup::MAX_ALTERNATIVES).contains(&self.max_cells) {
            return Err(format!("max_cells must be from 8 to {}", Lookup::MAX_ALTERNATIVES));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    fn usual() -> Cells {
        Cells { source: "at".to_owned(), precision: 8, max_cells: 30 }
    }

    fn is_covered(location: Location, cells: &[String]) -> bool {
        let geohash = geohash_of(location, 8).unwrap();
        cells.iter().any(|cell| geohash.starts_with(cell))
    }

    /// A place up to `degrees` from another. Half of those past an edge of the map end up on it.
    fn around(rng: &mut Rng, from: Location, degrees: f64) -> Location {
        let latitude = (from.latitude + (rng.f64() * 2.0 - 1.0) * degrees).clamp(-90.0, 90.0);
        let width = (degrees / latitude.to_radians().cos()).min(180.0);
        let east = from.longitude + (rng.f64() * 2.0 - 1.0) * width;
        let wrapped = (east + 180.0).rem_euclid(360.0) - 180.0;
        Location {
            latitude,
            longitude: if rng.bool() { wrapped } else { east.clamp(-180.0, 180.0) },
        }
    }

    #[test]
    fn a_point_saves_the_standard_geohash() {
        let jutland = Location { latitude: 57.64911, longitude: 10.40744 };
        assert_eq!(geohash_of(jutland, 8).unwrap(), "u4pruydq");
        let north_east = Location { latitude: 90.0, longitude: 180.0 };
        assert_eq!(geohash_of(north_east, 8).unwrap(), "zzzzzzzz");
    }

    #[test]
    fn the_cells_hold_every_point_of_the_area_at_the_poles_and_across_the_meridian() {
        let mut rng = Rng::with_seed(1);
        let mut inside = 0;
        for _ in 0..600 {
            let degrees = 10f64.powf(rng.f64() * 5.5 - 4.0);
            let latitude = rng.choice([90.0, -90.0, 0.0, 45.0, 70.0, -33.3]).unwrap();
            let longitude = rng.choice([180.0, -180.0, 0.0, 90.0, 139.76]).unwrap();
            let centre = around(&mut rng, Location { latitude, longitude }, degrees);
            let other = around(&mut rng, centre, degrees);
            let area = if rng.bool() {
                Area::Circle { centre, metres: centre.metres_to(other) }
            } else {
                Area::Box(Rectangle {
                    south: centre.latitude.min(other.latitude),
                    west: centre.longitude,
                    north: centre.latitude.max(other.latitude),
                    east: other.longitude,
                })
            };

            let cells = usual().covering(&area).unwrap();
            assert!(cells.len() <= 30);
            let mut points = vec![centre, other];
            points.extend((0..60).map(|_| around(&mut rng, centre, degrees)));
            for point in points.into_iter().filter(|point| area.contains(*point)) {
                assert!(is_covered(point, &cells), "{point:?} in {area:?}: {cells:?}");
                inside += 1;
            }
        }
        assert!(inside > 10_000, "{inside}");
    }

    #[test]
    fn a_search_of_clustered_points_reads_at_most_three_for_each_row() {
        let mut rng = Rng::with_seed(2);
        let mut points = Vec::new();
        for (latitude, longitude) in
            [(35.68, 139.76), (51.5, -0.12), (-16.8, 179.99), (64.8, -147.7)]
        {
            for _ in 0..1500 {
                let degrees = rng.f64().powi(2) * 0.5;
                points.push(around(&mut rng, Location { latitude, longitude }, degrees));
            }
        }
        let geohashes: Vec<_> = points.iter().map(|point| geohash_of(*point, 8).unwrap()).collect();

        for metres in [200.0, 500.0, 1000.0, 2000.0, 5000.0, 10_000.0, 20_000.0] {
            let mut read = 0;
            let mut rows = 0;
            for _ in 0..12 {
                let area = Area::Circle { centre: *rng.choice(&points).unwrap(), metres };
                let cells = usual().covering(&area).unwrap();
                let is_read =
                    |geohash: &&String| cells.iter().any(|cell| geohash.starts_with(cell));
                read += geohashes.iter().filter(is_read).count();
                rows += points.iter().filter(|point| area.contains(**point)).count();
            }
            assert!(read <= rows * 3, "{read} read for {rows} rows within {metres} metres");
        }
    }
}
