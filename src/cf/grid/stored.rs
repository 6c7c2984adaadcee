//! What grid files and map files call their variables, and what their attributes say of the weights.

use crate::cf::View;
use crate::dataset::{Attributes, Header, VarId};

/// The names of one grid's variables. Pairs are of longitude and latitude.
pub struct StoredGridNames {
    /// Its lengths, the fastest first.
    pub shape: &'static str,
    pub centres: [&'static str; 2],
    pub corners: [&'static str; 2],
    pub mask: &'static str,
    pub areas: &'static str,
    /// The share of each cell that a map uses.
    pub shares: &'static str,
    /// Of the cells, the corners and the lengths.
    pub dimensions: [&'static str; 3],
}

/// The names of a map's variables.
pub struct StoredMapNames {
    pub weights: &'static str,
    /// Destination cells, from 1.
    pub rows: &'static str,
    /// Source cells, from 1.
    pub columns: &'static str,
    /// The dimension of these three, and that of several weights for one entry.
    pub entries: &'static str,
    pub weights_of_entry: &'static str,
    pub source: StoredGridNames,
    pub destination: StoredGridNames,
    /// Whether it is CDO's, which has no corners and puts every longitude between 0 and 360.
    pub is_scrip: bool,
}

macro_rules! scrip_names {
    ($prefix:literal) => {
        StoredGridNames {
            shape: concat!($prefix, "_dims"),
            centres: [concat!($prefix, "_center_lon"), concat!($prefix, "_center_lat")],
            corners: [concat!($prefix, "_corner_lon"), concat!($prefix, "_corner_lat")],
            mask: concat!($prefix, "_imask"),
            areas: concat!($prefix, "_area"),
            shares: concat!($prefix, "_frac"),
            dimensions: [
                concat!($prefix, "_size"),
                concat!($prefix, "_corners"),
                concat!($prefix, "_rank"),
            ],
        }
    };
}

macro_rules! esmf_names {
    ($prefix:literal, $suffix:literal) => {
        StoredGridNames {
            shape: concat!($prefix, "_dims"),
            centres: [concat!("xc", $suffix), concat!("yc", $suffix)],
            corners: [concat!("xv", $suffix), concat!("yv", $suffix)],
            mask: concat!("mask", $suffix),
            areas: concat!("area", $suffix),
            shares: concat!("frac", $suffix),
            dimensions: [concat!("n", $suffix), concat!("nv", $suffix), concat!($prefix, "_rank")],
        }
    };
}

pub const SCRIP_GRID: StoredGridNames = scrip_names!("grid");

/// Also that of TempestRemap and NCO.
pub const ESMF_MAP: StoredMapNames = StoredMapNames {
    weights: "S",
    rows: "row",
    columns: "col",
    entries: "n_s",
    weights_of_entry: "num_wgts",
    source: esmf_names!("src_grid", "_a"),
    destination: esmf_names!("dst_grid", "_b"),
    is_scrip: false,
};

const SCRIP_MAP: StoredMapNames = StoredMapNames {
    weights: "remap_matrix",
    rows: "dst_address",
    columns: "src_address",
    entries: "num_links",
    weights_of_entry: "num_wgts",
    source: scrip_names!("src_grid"),
    destination: scrip_names!("dst_grid"),
    is_scrip: true,
};

/// What the overlaps of a conservative map have been divided by.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Normalization {
    DestinationArea,
    CoveredArea,
    Nothing,
}

/// What a map file says of how it was made.
pub struct MapAccount {
    /// `None` if it names no method.
    pub is_conservative: Option<bool>,
    /// Whether each cell is meant to take one of the values, rather than their weighted sum.
    pub picks_largest: bool,
    pub normalization: Normalization,
}

impl View {
    pub fn at_root(&self, name: &str) -> Option<VarId> {
        self.find(Header::ROOT, name)
    }

    /// `None` for a file that has no weights.
    pub fn map_names(&self) -> Option<&'static StoredMapNames> {
        let has = |names: &&StoredMapNames| {
            [names.weights, names.rows].iter().any(|name| self.at_root(name).is_some())
        };
        [&ESMF_MAP, &SCRIP_MAP].into_iter().find(has)
    }

    pub fn is_scrip_grid(&self) -> bool {
        self.at_root(SCRIP_GRID.centres[1]).is_some()
    }

    pub fn map_account(&self) -> MapAccount {
        let said = |name| self.global().word(name).unwrap_or_default().to_lowercase();
        let method =
            Some(said("map_method")).filter(|it| !["", "none", "unknown"].contains(&it.as_str()));
        MapAccount {
            is_conservative: method.map(|it| it.contains("conserv") && !it.contains("non")),
            picks_largest: said("map_method").contains("largest"),
            normalization: match said("normalization").as_str() {
                "fracarea" => Normalization::CoveredArea,
                "none" => Normalization::Nothing,
                _ => Normalization::DestinationArea,
            },
        }
    }
}

impl Attributes {
    fn of_texts(pairs: &[(&str, &str)]) -> Self {
        let mut attributes = Self::default();
        pairs.iter().for_each(|(name, text)| attributes.set_text(name, text));
        attributes
    }

    /// The global ones of a map, with its method as NCO and as ESMF name it.
    pub fn of_map(kind: &str, method: &str) -> Self {
        Self::of_texts(&[
            ("title", "ncops Offline Regridding Weight Generator"),
            ("Conventions", "NCAR-CSM"),
            ("conventions", "NCAR-CSM"),
            ("normalization", "destarea"),
            ("map_method", kind),
            ("ESMF_regrid_method", method),
            ("weight_generator", "ncops"),
            ("weight_generator_version", env!("CARGO_PKG_VERSION")),
        ])
    }

    /// For what has no units.
    pub fn of_number(long_name: &str) -> Self {
        Self::of_texts(&[("long_name", long_name), ("units", "1")])
    }

    pub fn of_scrip_grid() -> Self {
        Self::of_texts(&[
            ("title", "Horizontal grid"),
            ("Conventions", "SCRIP"),
            ("grid_generator", "ncops"),
        ])
    }

    pub fn of_skeleton() -> Self {
        Self::of_texts(&[("title", "Horizontal grid"), ("Conventions", "CF-1.6")])
    }

    /// For the centres and the corners in a SCRIP file or a map. ESMF takes no units but `degrees`.
    pub fn of_listed_angles(is_latitude: bool, corners: &str) -> [Self; 2] {
        let mut centres = Self::of_centres(is_latitude, false, corners);
        centres.set_units("degrees");
        [centres, Self::of_texts(&[("units", "degrees")])]
    }
}
