subdir('dense')
subdir('integer')
subdir('math')
subdir('movement')
