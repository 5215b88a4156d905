import { type ReactNode, useEffect, useState } from 'react';
import type { AppFunctions, EmulatedProject, TestUser } from '../../api.js';
import { Chat } from '../chat/chat.js';
import { ask } from '../local-api.js';
import { Alert, Empty, Pending } from '../parts.js';
import { ToolsPage } from '../tools/tools-page.js';
import { useLoaded } from '../use-loaded.js';
import { go, useRoute } from './route.js';
import { Sidebar } from './sidebar.js';
import { signIn } from './sign-in.js';
import { ThreadList } from './thread-list.js';
import { useBuild } from './use-build.js';

interface Stack {
  project: EmulatedProject;
  functions: AppFunctions;
  users: TestUser[];
}

const FIRST_USER = 'demo-user';

export function App(): ReactNode {
  const build = useBuild();
  const stack = useLoaded(async (): Promise<Stack> => {
    const [project, functions, users] = await Promise.all([ask('project'), ask('functions'), ask('users')]);
    return { project, functions, users };
  }, [build?.id]);
  const problem = build?.error
    ? `The build failed, so the last good one is running.\n${build.error}`
    : stack.value && stack.error?.message;
  return (
    <>
      <Alert message={problem} />
      {stack.value ? (
        <Workspace {...stack.value} onUsersChanged={stack.reload} />
      ) : (
        <main className="centered">
          <Pending of={stack} />
        </main>
      )}
    </>
  );
}

function Workspace({
  project,
  functions,
  users,
  onUsersChanged,
}: Stack & { onUsersChanged(): void }): ReactNode {
  const route = useRoute();
  const uid = route.user ?? (users.find((user) => user.uid === FIRST_USER) ?? users[0])?.uid ?? FIRST_USER;
  const user = users.find((known) => known.uid === uid) ?? { uid };
  const flow = functions.flows.find(({ name }) => name === route.flow) ?? functions.flows[0];
  const signedIn = useLoaded(() => signIn(project, user), [uid, JSON.stringify(user.claims ?? {})]);
  const caller = signedIn.value?.user.uid === uid ? signedIn.value : undefined;
  const [menuOpen, setMenuOpen] = useState(false);
  // `functions` is read again after each build.
  const tools = useLoaded(() => ask('tools', uid), [uid, functions, route.view]);

  useEffect(() => go({ user: uid }, 'replace'), [uid]);

  const key = `${caller?.id}/${flow?.name}`;
  const menu = (
    <button type="button" className="menu" aria-expanded={menuOpen} onClick={() => setMenuOpen(true)}>
      Menu
    </button>
  );
  return (
    <div className="workspace" data-menu-open={menuOpen}>
      <Sidebar
        projectId={project.projectId}
        flows={functions.flows}
        flow={flow}
        users={users}
        user={user}
        onUsersChanged={onUsersChanged}
        onLeave={() => setMenuOpen(false)}
      >
        {caller && flow && (
          <ThreadList key={key} caller={caller} flow={flow} onOpen={() => setMenuOpen(false)} />
        )}
      </Sidebar>
      {caller && flow && (
        <Chat
          key={key}
          {...{ caller, flow, menu }}
          tools={tools.value ?? []}
          stores={functions.userTools}
          hidden={route.view === 'tools'}
        />
      )}
      {!caller ? (
        <main className="centered">
          <Pending of={{ ...signedIn, value: undefined }} />
        </main>
      ) : route.view === 'tools' ? (
        <ToolsPage key={caller.id} caller={caller} stores={functions.userTools} tools={tools} menu={menu} />
      ) : (
        !flow && (
          <main className="centered">
            {menu}
            <Empty title="No flows yet">
              Export <code>onCallFlow(flow)</code> from your functions.
            </Empty>
          </main>
        )
      )}
    </div>
  );
}
