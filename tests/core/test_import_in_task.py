from support.checks import run_python


def test_the_package_can_be_imported_inside_a_task():
    """As in every notebook, whose cells run in one."""
    source = """
        import asyncio

        async def main():
            from scopeline import Profiler, scope

            async def child():
                with scope("child"):
                    await asyncio.sleep(0)

            with Profiler() as profiler, scope("parent"):
                await asyncio.gather(child(), child())
            print([(row.path, row.calls) for row in profiler.profile.rows()])

        asyncio.run(main())
    """
    assert run_python(source).stdout == "[('parent', 1), ('parent/child', 2)]\n"
