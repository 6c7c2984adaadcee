//! The ways to find weights, and their names.

use std::str::FromStr;

use anyhow::{Error, Result, bail};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum RegridMethod {
    #[default]
    Conserve,
    Bilinear,
    Nearest,
    InverseDistance {
        neighbours: usize,
        exponent: f64,
    },
}

const NAMES: [(RegridMethod, &str); 4] = [
    (
        RegridMethod::Conserve,
        "conserve conservative cns c1 aave esmfaave nco ncoaave nco_con nco_cns nco_conserve \
         nco_conservative traave fv2fv_flx fv2fv_mono conservative_monotone_fv2fv cdo_conservative",
    ),
    (RegridMethod::Bilinear, "bilinear bilin blin bln esmfbilin cdo_bilinear trbilin"),
    (RegridMethod::Nearest, "nearest neareststod nsd stod nstod esmfnstod"),
    (
        RegridMethod::InverseDistance { neighbours: 8, exponent: 2.0 },
        "idw dwe ncoidw nco_idw nco_dwe",
    ),
];

impl FromStr for RegridMethod {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match NAMES.iter().find(|(_, names)| names.split(' ').any(|it| it == name)) {
            Some(&(method, _)) => Ok(method),
            None => bail!(
                "ncops has no algorithm '{name}': choose conserve (first order), bilinear, nearest \
                 or idw, or apply a map that another program made with -m"
            ),
        }
    }
}
