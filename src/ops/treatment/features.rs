//! The named polygons of a GeoJSON file or a shapefile.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use geojson::feature::Id;
use geojson::{Feature, GeoJson, Geometry, GeometryValue};
use shapefile::dbase::encoding::DynEncoding;
use shapefile::dbase::{FieldValue, ReaderBuilder};
use shapefile::{PolygonRing, Shape, ShapeReader};

use super::outline::Polygon;
use crate::cf::grid::LonLat;
use crate::dataset::did_you_mean;
use crate::io::Files;
use crate::ops::named_files::{file_and_name, possible_files};

const MAX_FEATURES: usize = 100_000;
/// The properties that may name a feature, the likeliest first.
const NAME_PROPERTIES: [&str; 7] = ["name", "name_en", "admin", "region", "label", "title", "id"];
const SIDE_FILES: [&str; 3] = ["dbf", "prj", "cpg"];

pub(super) struct NamedPolygons {
    pub name: String,
    pub polygons: Vec<Polygon>,
}

struct MapFeature {
    properties: Vec<(String, String)>,
    polygons: Vec<Polygon>,
}

impl MapFeature {
    fn name(&self) -> Option<&str> {
        let with = |test: &dyn Fn(&str) -> bool| {
            self.properties.iter().find(|it| test(&it.0.to_lowercase()))
        };
        let usual = NAME_PROPERTIES.iter().find_map(|name| with(&|key| key == *name));
        usual.or_else(|| with(&|key| key.contains("name"))).map(|it| it.1.as_str())
    }
}

fn is_shapefile(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case("shp"))
}

/// A shapefile's companion, whose ending is in the same case.
fn beside(path: &Path, ending: &str) -> PathBuf {
    let is_upper = path.extension().is_some_and(|it| it == "SHP");
    path.with_extension(if is_upper { ending.to_uppercase() } else { ending.to_owned() })
}

/// The files that `FILE` or `FILE:NAME` may mean.
pub(super) fn files_of(text: &str) -> Vec<PathBuf> {
    let mut paths = possible_files(text);
    let shapefiles = paths.iter().filter(|path| is_shapefile(path));
    paths.extend(Vec::from_iter(
        shapefiles.flat_map(|path| SIDE_FILES.map(|ending| beside(path, ending))),
    ));
    paths
}

/// The features that `FILE` or `FILE:NAME,...` means. One without a name is known by its number.
pub(super) fn read(text: &str, files: &Files) -> Result<Vec<NamedPolygons>> {
    let (path, wanted) = file_and_name(text, files);
    let path = &path;
    let bytes = files.read_bytes(path)?;
    let read = || {
        let features = if is_shapefile(path) {
            of_shapefile(&bytes, path, files)?
        } else {
            of_geojson(&bytes)?
        };
        ensure!(features.len() <= MAX_FEATURES, "the limit is {MAX_FEATURES} features");
        let name =
            |(at, it): (usize, &MapFeature)| it.name().map_or((at + 1).to_string(), String::from);
        let names: Vec<String> = features.iter().enumerate().map(name).collect();
        let mut taken = match wanted {
            Some(wanted) => named(wanted, &features, &names)?,
            None => (0..features.len()).collect(),
        };
        taken.retain(|&at| !features[at].polygons.is_empty());
        ensure!(!taken.is_empty(), "there are no polygons; points and lines enclose no cells");
        let checked = |at: usize| {
            let is_off = |[x, y]: &&LonLat| !(x.abs() <= 720.0 && y.abs() <= 90.001);
            if let Some([x, y]) = features[at].polygons.iter().flatten().flatten().find(is_off) {
                bail!(
                    "feature {}: {x},{y} is no longitude and latitude in degrees; save it in WGS 84, longitude first",
                    names[at]
                );
            }
            Ok(NamedPolygons { name: names[at].clone(), polygons: features[at].polygons.clone() })
        };
        taken.into_iter().map(checked).collect::<Result<_>>()
    };
    read().with_context(|| path.display().to_string())
}

/// The features of each name in a list. Failing that, any property will do, such as a country's code.
fn named(list: &str, features: &[MapFeature], names: &[String]) -> Result<Vec<usize>> {
    let find = |wanted: &str| {
        let is_wanted = |text: &String| text.to_lowercase() == wanted.trim().to_lowercase();
        let by_name: Vec<usize> = (0..names.len()).filter(|&at| is_wanted(&names[at])).collect();
        let has = |&at: &usize| features[at].properties.iter().any(|it| is_wanted(&it.1));
        let found =
            if by_name.is_empty() { (0..names.len()).filter(has).collect() } else { by_name };
        ensure!(!found.is_empty(), "there is no feature {wanted}{}", did_you_mean(wanted, names));
        Ok(found)
    };
    find(list).or_else(|_| Ok(list.split(',').map(find).collect::<Result<Vec<_>>>()?.concat()))
}

fn of_geojson(bytes: &[u8]) -> Result<Vec<MapFeature>> {
    ensure!(!bytes.starts_with(b"PK"), "it is a zip archive; unpack it, and name the .shp file");
    let (text, _, is_faulty) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_faulty, "it is not UTF-8 text; name a GeoJSON file, or a shapefile by its .shp");
    let features = match serde_json::from_str(&text).context("it is not sound GeoJSON")? {
        GeoJson::FeatureCollection(collection) => {
            // GeoJSON before RFC 7946 could state another system of coordinates.
            let system = collection
                .foreign_members
                .as_ref()
                .and_then(|it| it.get("crs")?["properties"]["name"].as_str());
            if let Some(name) = system.filter(|name| !is_geographic_code(name)) {
                bail!(
                    "its coordinates are in {name}, and not longitude and latitude; save it in WGS 84"
                );
            }
            collection.features
        }
        GeoJson::Feature(feature) => vec![feature],
        GeoJson::Geometry(geometry) => vec![Feature::from(geometry)],
    };
    let feature = |(at, Feature { geometry, properties, id, .. }): (usize, Feature)| {
        let text = |(key, value): (String, serde_json::Value)| match value {
            serde_json::Value::String(text) if !text.trim().is_empty() => {
                Some((key, text.trim().to_owned()))
            }
            serde_json::Value::Number(number) => Some((key, number.to_string())),
            _ => None,
        };
        let mut properties: Vec<_> = properties.into_iter().flatten().filter_map(text).collect();
        properties.extend(id.map(|id| match id {
            Id::String(text) => ("id".to_owned(), text),
            Id::Number(number) => ("id".to_owned(), number.to_string()),
        }));
        let polygons = geometry.as_ref().map_or(Ok(Vec::new()), polygons_of);
        Ok(MapFeature {
            properties,
            polygons: polygons.with_context(|| format!("feature {}", at + 1))?,
        })
    };
    features.into_iter().enumerate().map(feature).collect()
}

/// EPSG numbers its systems of longitude and latitude from 4000.
fn is_geographic_code(name: &str) -> bool {
    let code = name.rsplit([':', '/']).next().unwrap_or_default();
    code.starts_with("CRS") || code.parse().is_ok_and(|code: u32| (4000..5000).contains(&code))
}

fn polygons_of(geometry: &Geometry) -> Result<Vec<Polygon>> {
    let ring = |ring: &Vec<geojson::Position>| {
        let corners: Option<Vec<LonLat>> =
            ring.iter().map(|it| it.as_slice().first_chunk().copied()).collect();
        corners
            .filter(|it| it.len() >= 3)
            .context("a ring needs at least three positions, each of two numbers")
    };
    let polygon =
        |rings: &Vec<Vec<geojson::Position>>| rings.iter().map(ring).collect::<Result<Polygon>>();
    match &geometry.value {
        GeometryValue::Polygon { coordinates } => Ok(vec![polygon(coordinates)?]),
        GeometryValue::MultiPolygon { coordinates } => coordinates.iter().map(polygon).collect(),
        GeometryValue::GeometryCollection { geometries } => {
            Ok(geometries.iter().map(polygons_of).collect::<Result<Vec<_>>>()?.concat())
        }
        _ => Ok(Vec::new()),
    }
}

fn of_shapefile(bytes: &[u8], path: &Path, files: &Files) -> Result<Vec<MapFeature>> {
    let [table, projection, page] = SIDE_FILES.map(|ending| {
        let path = beside(path, ending);
        files.exists(&path).then(|| files.read_bytes(&path)).transpose()
    });
    if let Some(projection) = projection? {
        check_projection(&String::from_utf8_lossy(&projection))?;
    }
    let shapes = ShapeReader::new(Cursor::new(bytes))
        .and_then(ShapeReader::read)
        .context("it is not a sound shapefile")?;
    let mut features: Vec<MapFeature> = shapes
        .iter()
        .map(|shape| MapFeature { properties: Vec::new(), polygons: rings_of(shape) })
        .collect();
    let Some(table) = table? else { return Ok(features) };
    let mut builder = ReaderBuilder::new();
    if let Some(encoding) =
        page?.and_then(|name| DynEncoding::from_name(String::from_utf8_lossy(&name).trim()))
    {
        builder = builder.with_encoding(encoding);
    }
    let mut reader = builder.build(Cursor::new(table)).context("its .dbf file is not sound")?;
    let keys: Vec<String> = reader.fields().iter().map(|field| field.name().to_owned()).collect();
    let records = reader.read().context("its .dbf file is not sound")?;
    ensure!(
        records.len() == features.len(),
        "it has {} shapes, but its .dbf file {} records",
        features.len(),
        records.len()
    );
    for (feature, record) in features.iter_mut().zip(records) {
        let text = |key: &String| match record.get(key)? {
            FieldValue::Character(text) => Some((key.clone(), text.clone()?)),
            FieldValue::Numeric(number) => Some((key.clone(), (*number)?.to_string())),
            _ => None,
        };
        feature.properties = keys.iter().filter_map(text).collect();
    }
    Ok(features)
}

/// `text` is the well-known text of a system of coordinates.
fn check_projection(text: &str) -> Result<()> {
    let (upper, name) = (
        text.trim_start_matches('\u{feff}').trim().to_uppercase(),
        text.split('"').nth(1).unwrap_or_default(),
    );
    let meridian = upper
        .split_once("PRIMEM")
        .and_then(|(_, rest)| rest.split([',', ']']).nth(1)?.trim().parse().ok());
    let is_plain = upper.starts_with("GEO")
        && !upper.starts_with("GEOC")
        && !upper.contains("\"GRAD")
        && meridian.unwrap_or(0.0) == 0.0;
    ensure!(
        upper.is_empty() || is_plain,
        "its .prj file says {name}, which is not degrees of longitude and latitude; save it in WGS 84"
    );
    Ok(())
}

/// A shapefile does not say which outer ring a hole belongs to, so that is the least that holds it.
fn rings_of(shape: &Shape) -> Vec<Polygon> {
    fn rings<P>(rings: &[PolygonRing<P>], place: fn(&P) -> LonLat) -> Vec<Polygon> {
        let of_kind = |outer: bool| {
            let own =
                rings.iter().filter(move |ring| matches!(ring, PolygonRing::Outer(_)) == outer);
            own.map(|ring| ring.points().iter().map(place).collect())
        };
        super::outline::nested(of_kind(true).collect(), of_kind(false).collect())
    }
    match shape {
        Shape::Polygon(it) => rings(it.rings(), |point| [point.x, point.y]),
        Shape::PolygonM(it) => rings(it.rings(), |point| [point.x, point.y]),
        Shape::PolygonZ(it) => rings(it.rings(), |point| [point.x, point.y]),
        _ => Vec::new(),
    }
}
