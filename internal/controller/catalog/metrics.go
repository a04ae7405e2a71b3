package catalog

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("chandler_catalog_"+name, help, append([]string{"catalog"}, labels...), nil)
}

var (
	conditionMetric = describe("condition", "Always 1: a condition as it stands in the catalog's status.", "type", "status", "reason")
	unpackedMetric  = describe("last_unpacked_timestamp_seconds", "When the image in status was first loaded.")
	loadedMetric    = describe("loaded", "1 if this process holds a snapshot of the catalog.")
	currentMetric   = describe("current", "1 if this process holds the image in status.")
	failingMetric   = describe("load_failing", "1 if this process's last try to load the catalog failed.")
	packagesMetric  = describe("packages", "The number of packages in this process's snapshot.")
)

// Describe makes the controller a prometheus.Collector.
func (c *Controller) Describe(descriptions chan<- *prometheus.Desc) {
	for _, description := range []*prometheus.Desc{conditionMetric, unpackedMetric, loadedMetric, currentMetric, failingMetric, packagesMetric} {
		descriptions <- description
	}
}

// Collect reads the caches at each scrape, so a deleted catalog leaves no series behind.
func (c *Controller) Collect(metrics chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	catalogs, _ := c.list(ctx) // Until they are synced there are none, and /readyz says why.
	for i := range catalogs {
		catalog := &catalogs[i]
		gauge := func(metric *prometheus.Desc, value float64, labels ...string) {
			metrics <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, value, append([]string{catalog.Name}, labels...)...)
		}
		for _, condition := range catalog.Status.Conditions {
			gauge(conditionMetric, 1, condition.Type, string(condition.Status), condition.Reason)
		}
		if catalog.Status.LastUnpacked != nil {
			gauge(unpackedMetric, float64(catalog.Status.LastUnpacked.Unix()))
		}
		snapshot, loaded := c.Content.Get(catalog.Name)
		gauge(loadedMetric, oneIf(loaded))
		gauge(currentMetric, oneIf(c.Content.holds(catalog.Name, recordedRef(catalog))))
		gauge(failingMetric, oneIf(c.Content.LoadError(catalog.Name) != nil))
		if loaded {
			gauge(packagesMetric, float64(len(snapshot.PackageNames())))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
