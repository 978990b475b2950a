// A dashboard's JSON as a scene. Its variables, grid and queries are run by @grafana/scenes.
// Grafana's packages are required, as scenes requires them: an import would bundle a second copy.
const { EventBusSrv, ThemeContext, createTheme } = require('@grafana/data');
const { initPluginTranslations } = require('@grafana/i18n');
const runtime = require('@grafana/runtime');
const scenes = require('@grafana/scenes');
const { GlobalStyles, PortalContainer } = require('@grafana/ui');
import { createRoot } from 'react-dom/client';
import { from } from 'rxjs';
import 'react-grid-layout/css/styles.css';
import 'uplot/dist/uPlot.min.css';

import { panelPlugins } from './panels.jsx';
import { prometheusSource } from './source.js';

function variable({ type, name, label, current, query, datasource, ...rest }) {
  const common = { name, label, value: current?.value ?? '', text: current?.text ?? '' };
  if (type === 'datasource') return new scenes.DataSourceVariable({ ...common, pluginId: query });
  if (type === 'adhoc') return new scenes.AdHocFiltersVariable({ name, label, datasource, layout: 'combobox' });
  const { multi, includeAll, allValue, sort, refresh } = rest;
  return new scenes.QueryVariable({
    ...common,
    ...{ query, datasource, includeAll, allValue, sort, refresh },
    isMulti: multi,
    defaultToAll: includeAll,
  });
}

function gridItem({ id, type, title, description, options, fieldConfig, datasource, targets, gridPos }) {
  const $data = new scenes.SceneQueryRunner({ datasource, queries: targets, maxDataPointsFromWidth: true });
  const body = new scenes.VizPanel({ key: `panel-${id}`, pluginId: type, title, description, options, fieldConfig, $data });
  return new scenes.SceneGridItem({ x: gridPos.x, y: gridPos.y, width: gridPos.w, height: gridPos.h, body });
}

function provide(settings, plugins) {
  const source = prometheusSource({ ...settings, meta: { id: settings.type } });
  // Only the provisioned uid is known, so a variable that does not resolve is an error.
  function find(reference, scopedVars) {
    const scene = scopedVars?.__sceneObject?.value;
    const uid = scene ? scenes.sceneGraph.interpolate(scene, reference.uid) : reference.uid;
    if (uid !== source.uid) throw new Error(`there is no data source ${uid}`);
    return source;
  }
  runtime.setDataSourceSrv({
    get: async (reference, scopedVars) => find(reference, scopedVars),
    getList: ({ pluginId }) => (pluginId === source.type ? [source] : []),
    getInstanceSettings: () => source,
  });
  runtime.setRunRequest((found, request) => {
    const done = { state: 'Done', series: [], request, timeRange: request.range };
    const failed = ({ message }) => ({ ...done, state: 'Error', errors: [{ message }] });
    return from(found.query(request).then((series) => ({ ...done, series }), failed));
  });
  runtime.setPluginImportUtils({ getPanelPluginFromCache: (id) => plugins[id], importPanelPlugin: async (id) => plugins[id] });
  runtime.setTemplateSrv({ getAdhocFilters: () => [], getVariables: () => [] });
  runtime.setAppEvents(new EventBusSrv());
}

window.draw = async (board, sourceSettings, range) => {
  const theme = (runtime.config.theme2 = createTheme({ colors: { mode: 'dark' } }));
  await initPluginTranslations('captionbench');
  provide(sourceSettings, panelPlugins(board.panels));
  const scene = new scenes.EmbeddedScene({
    $timeRange: new scenes.SceneTimeRange({ ...range, timeZone: 'utc' }),
    $variables: new scenes.SceneVariableSet({ variables: board.templating.list.map(variable) }),
    controls: [new scenes.VariableValueSelectors({})],
    body: new scenes.SceneGridLayout({ children: board.panels.map(gridItem) }),
  });
  window.choose = (name, values) => scenes.sceneGraph.lookupVariable(name, scene).changeValueTo(values);
  window.choices = (name) => scenes.sceneGraph.lookupVariable(name, scene).state.options.map(({ value }) => value);
  createRoot(document.getElementById('board')).render(
    <ThemeContext.Provider value={theme}>
      <GlobalStyles />
      <h4>{board.title}</h4>
      <scene.Component model={scene} />
      <PortalContainer />
    </ThemeContext.Provider>
  );
};

// Of each chart. Its axes and grid are grey.
window.colouredPixels = () =>
  [...document.querySelectorAll('.uplot canvas')].map((canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((_, at) => at % 4 === 3 && data[at] > 200 && Math.max(...data.slice(at - 3, at)) - Math.min(...data.slice(at - 3, at)) > 40).length;
  });
