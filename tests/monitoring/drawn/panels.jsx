// Grafana does not publish its panel plugins. These hand a panel's options to the components
// of @grafana/ui that draw it.
const data = require('@grafana/data');
const { BarGauge, BigValue, TimeSeries, VizRepeater, useTheme2 } = require('@grafana/ui');

const standard = (id, process) => ({ id, path: id, name: id, process, shouldApply: (field) => field.type === 'number' });
data.standardFieldConfigEditorRegistry.setInit(() => [
  ...['unit', 'noValue'].map((id) => standard(id, data.stringOverrideProcessor)),
  ...['min', 'max', 'decimals'].map((id) => standard(id, data.numberOverrideProcessor)),
  ...['color', 'thresholds', 'mappings'].map((id) => standard(id, data.identityOverrideProcessor)),
]);

// What each panel was last given, by its id, for the test to read.
window.drawn = {};

function report({ id, data: { series, state, errors } }, readings = []) {
  const numbers = series.flatMap((frame) => frame.fields[1].values).filter(Number.isFinite);
  const shown = readings.map(({ display, field }) => ({ ...display, min: field.min, max: field.max }));
  if (state !== 'Loading') window.drawn[id] = { numbers: numbers.length, shown, errors: errors ?? [] };
}

function Lines(props) {
  const { data: { series, structureRev }, fieldConfig, options, timeRange, timeZone, width, height } = props;
  report(props);
  if (!series.length) return <p style={{ textAlign: 'center' }}>{fieldConfig.defaults.noValue}</p>;
  return <TimeSeries frames={series} legend={options.legend} {...{ structureRev, timeRange, timeZone, width, height }} />;
}

function Readings({ draw, spacing, ...props }) {
  const { data: { series }, fieldConfig, options, replaceVariables, width, height, renderCounter } = props;
  const theme = useTheme2();
  const readings = data.getFieldDisplayValues({ data: series, reduceOptions: options.reduceOptions, fieldConfig, replaceVariables, theme });
  report(props, readings);
  return (
    <VizRepeater
      {...{ width, height, renderCounter }}
      source={props.data}
      getValues={() => readings}
      getAlignmentFactors={data.getDisplayValueAlignmentFactors}
      renderValue={({ value, ...place }) => draw(value, { ...place, ...options, orientation: place.orientation, theme })}
      orientation={options.orientation}
      minVizHeight={options.minVizHeight}
      itemSpacing={spacing}
      autoGrid
    />
  );
}

const Numbers = (props) => <Readings {...props} spacing={3} draw={(value, rest) => <BigValue {...rest} value={value.display} />} />;

const Bars = (props) => (
  <Readings
    {...props}
    spacing={10}
    draw={(value, { count, ...rest }) => (
      <BarGauge
        {...rest}
        value={count > 1 ? value.display : { ...value.display, title: undefined }} // as Grafana does
        field={value.field}
        display={value.view?.getFieldDisplayProcessor(value.colIndex)}
        valueDisplayMode={rest.valueMode}
        namePlacement="auto"
      />
    )}
  />
);

const LINE_DEFAULTS = { drawStyle: 'line', lineInterpolation: 'linear', axisPlacement: 'auto' };

export function panelPlugins(panels) {
  const custom = Object.assign({}, LINE_DEFAULTS, ...panels.map((panel) => panel.fieldConfig.defaults.custom));
  const useCustomConfig = (builder) =>
    Object.keys(custom).forEach((path) =>
      builder.addCustomEditor({ ...standard(path, data.identityOverrideProcessor), defaultValue: LINE_DEFAULTS[path] })
    );
  const plugins = {
    timeseries: new data.PanelPlugin(Lines).useFieldConfig({ useCustomConfig }),
    stat: new data.PanelPlugin(Numbers).useFieldConfig().setNoPadding(),
    bargauge: new data.PanelPlugin(Bars).useFieldConfig(),
  };
  Object.entries(plugins).forEach(([id, plugin]) => (plugin.meta = { id, name: id, info: {} }));
  return plugins;
}
