//! The prices that apply to one call: the model's, as the answer's signals change them.

use crate::config::{Model, Policy, Prices};
use crate::context::{CacheRates, HALF_DAY_WRITE, HOUR_WRITE, USUAL_PRICES};
use crate::domain::{Cost, PriceSignals, ServiceTier, Usage};
use crate::upstream::Target;

/// What the usage of one answered call cost, and what any other usage would have on the same terms.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Tariff {
    model: Model,
    /// The least that a cache write costs, where an uncached token costs 1.
    write_rate: f64,
    /// What the listed prices are multiplied by.
    factor: f64,
    /// US dollars that do not depend on the prompt's own usage.
    extra: f64,
    usage: Usage,
    is_stated: bool,
}

/// What pricing needs to know of a call that a provider has answered.
#[derive(Clone, Copy)]
pub(crate) struct BilledCall<'a> {
    pub(crate) policy: &'a Policy,
    pub(crate) target: &'a Target,
    /// The model that the request names.
    pub(crate) model: &'a Model,
    pub(crate) usage: Usage,
    pub(crate) signals: &'a PriceSignals,
}

impl BilledCall<'_> {
    /// The cost of a call of Tersa's own, which nobody would have made without it. None if it has no price.
    pub(crate) fn background_cost(&self) -> Option<Cost> {
        let cost = self.tariff(None)?.cost(self.usage, self.usage);
        Some(Cost { direct: 0.0, ..cost })
    }

    /// `cache` has the price of the writes that the request asks for. None if there is no price, listed or stated.
    pub(crate) fn tariff(&self, cache: Option<CacheRates>) -> Option<Tariff> {
        let (usage, model) = (self.usage, self.priced_model());
        let write_rate = self.stated_write_rate(&model).unwrap_or(cache.map_or(0.0, |cache| cache.write.into()));
        let mut tariff = Tariff { model, write_rate, factor: 1.0, extra: 0.0, usage, is_stated: false };
        if let Some(stated) = self.signals.stated_cost {
            // The listed prices, or else the usual ones, then only say how another prompt's cost relates to this one's.
            if model.prices.is_none_or(|prices| prices.input <= 0.0) {
                tariff.model = Model { prices: Some(USUAL_PRICES), prices_assumed: true, long_context: None, ..model };
            }
            let listed = tariff.price(usage);
            let (factor, extra) = if listed > 0.0 { (stated / listed, 0.0) } else { (0.0, stated) };
            return Some(Tariff { factor, extra, is_stated: true, ..tariff });
        }
        // Lists have the price of an open model where someone else hosts it.
        model.prices.filter(|_| model.prices_are_own || !self.target.is_ollama())?;
        let region = if self.signals.is_regional || is_regional(self.target) { model.regional_factor } else { 1.0 };
        tariff.factor = region * tier_factor(self.signals.tier, &model);
        for (name, usage) in &self.signals.advisors {
            let listed = Some(self.policy.model(name)).filter(|advisor| advisor.prices.is_some());
            tariff.model.prices_assumed |= listed.is_none_or(|advisor| advisor.prices_assumed);
            tariff.extra += region * price(&listed.unwrap_or(model), write_rate, *usage).unwrap_or(0.0);
        }
        Some(tariff)
    }

    /// The answer's model where the request's has no listed price, as with an Azure deployment or a router's alias.
    fn priced_model(&self) -> Model {
        let is_listed = |model: &Model| model.prices.is_some() && !model.prices_assumed;
        if is_listed(self.model) || self.signals.model.is_empty() {
            return *self.model;
        }
        let answering = self.policy.model(&self.signals.model);
        if is_listed(&answering) || self.model.prices.is_none() { answering } else { *self.model }
    }

    /// The mean price of the call's writes, where the answer tells their lives.
    fn stated_write_rate(&self, model: &Model) -> Option<f64> {
        let (hour, half_day) = self.signals.long_writes.filter(|_| self.usage.cache_write > 0)?;
        let prices = model.prices.filter(|prices| prices.input > 0.0).unwrap_or(USUAL_PRICES);
        let brief = self.usage.cache_write.saturating_sub(hour).saturating_sub(half_day);
        let lives =
            [(brief, prices.cache_write / prices.input), (hour, HOUR_WRITE.into()), (half_day, HALF_DAY_WRITE.into())];
        let tokens: f64 = lives.iter().map(|&(tokens, _)| f64::from(tokens)).sum();
        Some(lives.iter().map(|&(tokens, rate)| f64::from(tokens) * rate).sum::<f64>() / tokens)
    }
}

impl Tariff {
    /// US dollars.
    pub(crate) fn price(&self, usage: Usage) -> f64 {
        self.factor * price(&self.model, self.write_rate, usage).unwrap_or(0.0) + self.extra
    }

    /// The call's own cost, beside those of the `direct` and the `shadow` usage.
    pub(crate) fn cost(&self, direct: Usage, shadow: Usage) -> Cost {
        let is_all_stated = self.is_stated && direct == self.usage && shadow == self.usage;
        Cost {
            actual: self.price(self.usage),
            direct: self.price(direct),
            shadow: self.price(shadow),
            marker_saving: None,
            is_assumed: self.model.prices_assumed && !is_all_stated,
        }
    }
}

fn tier_factor(tier: ServiceTier, model: &Model) -> f64 {
    match tier {
        ServiceTier::Standard => 1.0,
        ServiceTier::Flex => 0.5,
        ServiceTier::Priority => model.priority_factor,
        ServiceTier::Fast => 2.0,
        ServiceTier::Ultrafast => 3.0,
    }
}

/// Whether the call is for Claude or Gemini on Vertex, at any location but the global one.
fn is_regional(target: &Target) -> bool {
    let place =
        ["/publishers/anthropic/", "/publishers/google/"].iter().find_map(|maker| target.url.path().split_once(maker));
    place.and_then(|(place, _)| place.rsplit_once("/locations/")).is_some_and(|(_, location)| location != "global")
}

/// US dollars at the listed prices. `write_rate` is the least that a cache write costs, in uncached tokens.
pub(super) fn price(model: &Model, write_rate: f64, usage: Usage) -> Option<f64> {
    let Prices { input, output, cache_read, cache_write } = model.prices_at(usage.input)?;
    let uncached = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
    let parts = [
        (uncached, input),
        (usage.cache_read, cache_read),
        (usage.cache_write, cache_write.max(input * write_rate)),
        (usage.output, output),
    ];
    Some(parts.iter().map(|&(tokens, price)| f64::from(tokens) * price).sum::<f64>() / 1e6)
}
