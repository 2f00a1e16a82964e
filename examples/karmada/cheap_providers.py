"""A cluster plugin: a PriceList says which providers may be used, and which are cheap."""

import numpy as np

from kuberth import ClusterPlugin, Reject


class CheapProviders(ClusterPlugin):
    kinds = ["PriceList.example.com"]

    def filter(self, subject, clusters):
        yield Reject(np.isnan(self._prices(clusters)), "cluster(s) had no price")

    def score(self, subject, clusters):
        prices = self._prices(clusters)
        return np.nan_to_num(100 * np.fmin.reduce(prices, initial=np.inf) / prices)

    def _prices(self, clusters):
        lists = clusters.objects("PriceList.example.com")
        known = {name: price for each in lists for name, price in each["perCore"].items()}
        providers = (each["spec"].get("provider") for each in clusters.manifests)
        return np.array([known.get(name, np.nan) for name in providers])
