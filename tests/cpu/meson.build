subdir('dense')
subdir('math')
subdir('movement')
