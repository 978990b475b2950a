// A Prometheus data source. Grafana's own has its other half in Go, so this stands in for both.
const { escapeRegex, rangeUtil, toDataFrame } = require('@grafana/data');
const { sceneGraph } = require('@grafana/scenes');

async function ask(route, form) {
  const answer = await (await fetch(`/api/v1/${route}?${new URLSearchParams(form)}`)).json();
  if (answer.status !== 'success') throw new Error(answer.error);
  return answer.data;
}

const asPattern = (value) => (Array.isArray(value) ? `(${value.map(escapeRegex).join('|')})` : value);

export function prometheusSource(settings) {
  async function frames(target, { range, intervalMs, scopedVars }) {
    const leastStepS = rangeUtil.intervalToSeconds(target.interval ?? settings.jsonData.timeInterval);
    const step = Math.max(intervalMs / 1000, leastStepS);
    const [from, to] = [range.from.unix(), range.to.unix()];
    const windowed = target.expr
      .replaceAll('$__rate_interval', `${Math.max(intervalMs / 1000 + leastStepS, 4 * leastStepS)}s`)
      .replaceAll('$__range', `${to - from}s`);
    const query = sceneGraph.interpolate(scopedVars.__sceneObject.value, windowed, {}, asPattern);
    const { result } = await (target.instant
      ? ask('query', { query, time: to })
      : ask('query_range', { query, step, start: from - (from % step), end: to - (to % step) }));
    return result.map(({ metric, value, values = [value] }) =>
      toDataFrame({
        refId: target.refId,
        fields: [
          { name: 'Time', type: 'time', values: values.map(([at]) => at * 1000), config: { interval: step * 1000 } },
          {
            name: 'Value',
            type: 'number',
            labels: metric,
            values: values.map(([, text]) => Number(text)),
            config: { displayNameFromDS: target.legendFormat.replace(/{{(\w+)}}/g, (_, label) => metric[label] ?? '') },
          },
        ],
      })
    );
  }

  return {
    ...settings,
    interval: settings.jsonData.timeInterval,
    getRef: () => ({ type: settings.type, uid: settings.uid }),
    query: async (request) => (await Promise.all(request.targets.map((each) => frames(each, request)))).flat(),
    async metricFindQuery(query) {
      const [, series, label] = query.match(/^label_values\((\w+), (\w+)\)$/);
      return (await ask(`label/${label}/values`, { 'match[]': series })).map((text) => ({ text }));
    },
  };
}
