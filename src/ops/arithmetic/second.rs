//! The second input of `--with`.

use anyhow::{Result, bail};

use super::{Abscissa, Asked, NamedVariable, VariableTreatment};
use crate::cf::{Role, Source};
use crate::dataset::VarId;
use crate::ops::Context;
use crate::ops::request::Request;
use crate::ops::selection::Selection;
use crate::plan::Notices;

pub struct SecondInput<'a> {
    /// `None` if the statistic takes no second input.
    named: Option<NamedVariable<'a>>,
    input: &'a Selection,
    notices: &'a Notices,
    is_used: bool,
    /// The variables that it has nothing for.
    lone: Vec<VarId>,
}

impl<'a> SecondInput<'a> {
    pub fn open(
        asked: &'a Asked,
        input: &'a Selection,
        request: &Request,
        context: &'a Context,
    ) -> Result<Self> {
        let named = asked
            .with
            .as_ref()
            .map(|text| NamedVariable::second_input(text, input, request, context))
            .transpose()?;
        Ok(Self { named, input, notices: &context.notices, is_used: false, lone: Vec::new() })
    }

    /// What `var` is taken against, if anything.
    pub fn beside(&mut self, var: VarId, method: &VariableTreatment) -> Result<Option<Abscissa>> {
        let is_computed = !method.is_coordinate && self.input.view().role(var) != Role::Text;
        let Some(named) = self.named.as_mut().filter(|_| is_computed) else { return Ok(None) };
        let placed =
            if method.named.is_of_differences { named.alike(var)? } else { named.beside(var)? };
        match placed {
            Some(_) => self.is_used = true,
            None => self.lone.push(var),
        }
        Ok(placed.map(|placed| Abscissa::of(placed, self.input, var)))
    }

    /// Whether the variable last asked about has no result, for want of a partner.
    pub fn leaves_out(&self, var: VarId) -> bool {
        self.lone.last() == Some(&var)
    }

    pub fn finish(self) -> Result<()> {
        let (Some(named), view) = (self.named, self.input.view()) else { return Ok(()) };
        if !self.is_used {
            bail!(
                "--with: {}, and so no chosen variable has a partner; name one as FILE:VAR, with no dimension that the input lacks",
                named.describe()
            );
        }
        let lone = self.lone.iter().filter(|&&var| view.role(var) == Role::Data);
        let names: Vec<String> = lone.map(|&var| view.label(var)).collect();
        if !names.is_empty() {
            self.notices.warn(format!(
                "--with has no partner for {}, which the output lacks",
                names.join(", ")
            ));
        }
        Ok(())
    }
}
